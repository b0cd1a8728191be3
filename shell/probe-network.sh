# shellcheck shell=bash
# Prints "offline" once this Pod cannot reach its cluster, or "online" if it still can after $1 seconds.
# An unrestricted Pod reaches both the API server and DNS. A policy may exempt one that runs on the Pod's node.

# Bash's /dev/tcp has no connection timeout.
can_connect() {
  local result
  read -r -t 2 result < <({ : <>"/dev/tcp/$1/$2" && echo yes; } 2>/dev/null </dev/null)
  [[ $result == yes ]]
}

while read -r key resolver _ && [[ $key != nameserver ]]; do :; done </etc/resolv.conf

while can_connect "$KUBERNETES_SERVICE_HOST" "$KUBERNETES_SERVICE_PORT" && can_connect "$resolver" 53; do
  if ((SECONDS >= $1)); then
    echo online
    exit
  fi
  sleep 0.2
done
echo offline
