# shellcheck shell=bash
# Containers on the default bridge reach each other and this namespace, and nothing beyond.
export DOCKER_HOST=unix://$PWD/docker.sock
start_daemon dockerd --data-root "$PWD/data" --host "$DOCKER_HOST" --bip 10.98.0.1/16 --iptables=false --ip-masq=false
wait_for docker version
import_images docker

# A peer for sandboxes with the network enabled. It replies "reached" to every connection.
start_daemon socat TCP-LISTEN:7,bind=10.98.0.1,fork,reuseaddr EXEC:"echo reached"

echo "DOCKER_HOST=$DOCKER_HOST"
echo "TSUGI_TEST_PEER=10.98.0.1/7"
