#!/bin/bash
# PID 1 of the namespaces that run.sh creates. When it exits, the kernel kills every process of the engine.
set -euo pipefail
# shellcheck source=scripts/engines/common.sh
source "$(dirname "$0")/common.sh"

ip link set lo up
mount -t tmpfs tmpfs /run

mount -t tmpfs tmpfs /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  name=${controllers#name=}
  target=/sys/fs/cgroup/${name:-unified}
  mkdir "$target"
  case $controllers in
  "") mount -t cgroup2 cgroup2 "$target" ;;
  name=*) mount -t cgroup -o "none,$controllers" cgroup "$target" ;;
  *) mount -t cgroup -o "$controllers" cgroup "$target" ;;
  esac || skip_engine "The kernel refused to mount the cgroup $target."
done </proc/self/cgroup

for directory in etc opt var; do
  layer=$PWD/overlay/$directory
  mkdir -p "$layer"/{upper,work}
  mount -t overlay -o "lowerdir=/$directory,upperdir=$layer/upper,workdir=$layer/work" overlay "/$directory" ||
    skip_engine "The kernel refused an overlay mount."
done
mount --make-rshared /

# shellcheck source=/dev/null
source "$1"
echo ready
cat >/dev/null
