# shellcheck shell=bash
# Sourced by every script in this directory.

# Images and programs are large and slow to build, so checkouts share them.
export CACHE=${TSUGI_ENGINES_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tsugi-engines}

# Exits with the status that the tests report as "skipped": this machine cannot run the engine.
skip_engine() {
  echo "$*" >&2
  exit 77
}

# wait_for COMMAND...: repeats the command until it succeeds, for up to three minutes.
wait_for() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Timed out after 180 s waiting for: $*" >&2
      return 1
    fi
    sleep 0.2
  done
}

# start_daemon COMMAND...: runs the command in the background, logging to NAME.log in the working directory.
start_daemon() {
  "$@" </dev/null >>"${1##*/}.log" 2>&1 9<&- &
}

# publish_port PORT: forwards a free loopback port of the host to PORT in the namespace, and prints the host port.
# Descriptor 9 is the host's network namespace.
publish_port() {
  local socket=$PWD/$1.sock log=$PWD/$1.port
  wait_for bash -c ": </dev/tcp/127.0.0.1/$1"
  start_daemon socat "UNIX-LISTEN:$socket,fork,backlog=128" "TCP:127.0.0.1:$1,nodelay"
  nsenter --net=/dev/fd/9 socat -d -d TCP-LISTEN:0,bind=127.0.0.1,fork,nodelay,backlog=128 "UNIX:$socket" &>"$log" &
  wait_for test -S "$socket"
  wait_for grep listening "$log"
  sed -n '/listening/{s/.*://p;q}' "$log"
}

generate_token() { od -An -N16 -tx1 /dev/urandom | tr -d ' '; }

# import_images CLIENT...: imports the two test images into a container engine.
import_images() {
  local image
  for image in bare python; do
    "$@" import "$CACHE/images/$image.tar" "localhost/tsugi-test-$image:1" >&2
  done
}
