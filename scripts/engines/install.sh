#!/bin/bash
# Installs what the engine tests need on Debian 12, as root. Skips what is already installed.
# Meant for a CI machine or a throwaway one: under systemd, Debian also starts the Docker and SSH services that it installs.
# Needs python3 with venv, and micromamba for Kubernetes.
# Usage: install.sh [docker|podman|kubernetes|sshd|swerex|moto]...   (default: all)
set -euo pipefail
# shellcheck source=scripts/engines/common.sh
source "$(dirname "$0")/common.sh"

install_packages() {
  local name missing=()
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# run_once NAME COMMAND...: runs the command unless it has succeeded before.
run_once() {
  [[ -e $CACHE/$1.done ]] && return
  "${@:2}"
  touch "$CACHE/$1.done"
}

# Built from Debian's packages, so that the tests need no image registry.
build_images() {
  local root=$CACHE/root tar_args=(--exclude='*.deb' --exclude=./usr/share/{doc,locale,man} .)
  rm -rf --one-file-system "$root"
  mkdir -p "$CACHE/images"
  debootstrap --variant=minbase --include=git bookworm "$root" >"$CACHE/debootstrap.log"
  tar -C "$root" -cf "$CACHE/images/bare.tar" "${tar_args[@]}"
  DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -qq -y --no-install-recommends python3 >/dev/null
  tar -C "$root" -cf "$CACHE/images/python.tar" "${tar_args[@]}"
  rm -rf --one-file-system "$root"
}

ensure_images() {
  install_packages debootstrap
  run_once images build_images
}

# install_python_program DIRECTORY REQUIREMENT...
install_python_program() {
  python3 -m venv --clear "$CACHE/$1"
  "$CACHE/$1/bin/pip" install -q "${@:2}"
}

# Kubernetes 1.35 and later refuse to start on cgroup v1.
install_kubernetes() {
  rm -rf "$CACHE/kubernetes"
  micromamba create -q -y -p "$CACHE/kubernetes" -c conda-forge kubernetes-{server,client}=1.34 etcd
}

# containerd imports only whole image archives, which podman can write without a daemon.
build_kubernetes_images() {
  local work=$CACHE/work
  local podman=(podman --root "$work/data" --runroot "$work/run" --tmpdir "$work/tmp" --storage-driver vfs --events-backend none)
  rm -rf --one-file-system "$work" "$CACHE/images/kubernetes.tar"
  install -D /bin/busybox "$work/pause/sleep"
  tar -C "$work/pause" -c . | "${podman[@]}" import -q -c 'ENTRYPOINT ["/sleep","2147483647"]' - localhost/pause:1
  import_images "${podman[@]}"
  "${podman[@]}" save -q -m -o "$CACHE/images/kubernetes.tar" localhost/{pause,tsugi-test-bare,tsugi-test-python}:1
  rm -rf --one-file-system "$work"
}

(($#)) || set -- docker podman kubernetes sshd swerex moto
mkdir -p "$CACHE"
install_packages bubblewrap iproute2 socat
for engine; do
  case $engine in
  docker)
    install_packages docker.io
    ensure_images
    ;;
  podman)
    install_packages podman crun catatonit containernetworking-plugins
    ensure_images
    ;;
  kubernetes)
    install_packages containerd podman containernetworking-plugins busybox-static openssl
    ensure_images
    run_once kubernetes install_kubernetes
    run_once kubernetes-images build_kubernetes_images
    ;;
  sshd) install_packages openssh-server openssh-client ;;
  swerex) run_once swerex install_python_program swerex swe-rex==1.4.0 aiohttp ;;
  moto) run_once moto install_python_program moto 'moto[server]>=5.1,<6' ;;
  *)
    echo "Unknown engine: $engine" >&2
    exit 2
    ;;
  esac
done
