#!/bin/bash
# Runs one engine in private namespaces, so that it cannot change this machine's network, /etc or /var.
# Prints NAME=VALUE lines for its clients and then "ready". When standard input closes, it removes everything.
# Usage, as root: run.sh docker|podman|kubernetes|sshd|swerex|moto
set -euo pipefail
script_directory=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/engines/common.sh
source "$script_directory/common.sh"

engine=$script_directory/start/${1:?Name an engine}.sh
namespaces=(--net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc)
error=$(unshare "${namespaces[@]}" true 2>&1) || skip_engine "Private namespaces need Linux and root: $error"
[[ -e /sys/fs/cgroup/cgroup.controllers ]] && skip_engine "The private namespaces are written for cgroup v1; this machine has v2."
[[ -d $CACHE ]] || skip_engine "Nothing is installed: run scripts/engines/install.sh."

# A short path, because it holds Unix sockets.
state_directory=$(mktemp -d /tmp/tsugi-"$1".XXXXXX)
cgroups=()

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete; }
clean_up() {
  (($? == 0)) || tail -n 20 "$state_directory"/*.log >&2 || true
  for cgroup in "${cgroups[@]}"; do wait_for remove_cgroup "$cgroup"; done
  rm -rf --one-file-system "$state_directory"
}
trap clean_up EXIT

# The engine's cgroups nest under the caller's, so the caller's limits still hold.
while IFS=: read -r _ controllers path; do
  name=${controllers#name=}
  parent=/sys/fs/cgroup/${name:-unified}$path
  [[ -d $parent ]] || continue
  mkdir "$parent/${state_directory##*/}" || skip_engine "Cannot make a cgroup under $parent."
  cgroups+=("$parent/${state_directory##*/}")
  if [[ $name == cpuset ]]; then cp "$parent"/cpuset.{cpus,mems} "${cgroups[-1]}"; fi
done </proc/self/cgroup

(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  cd "$state_directory"
  exec unshare "${namespaces[@]}" bash "$script_directory/inside.sh" "$engine" 9</proc/self/ns/net
)
