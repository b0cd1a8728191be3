# shellcheck shell=bash
# With CONTAINER_HOST set, the podman command is a client of this service.
socket=unix://$PWD/podman.sock
start_daemon podman --root "$PWD/data" --cgroup-manager cgroupfs --events-backend file system service --time 0 "$socket"
export CONTAINER_HOST=$socket
wait_for podman version
import_images podman
echo "CONTAINER_HOST=$CONTAINER_HOST"
