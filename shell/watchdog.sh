# shellcheck shell=bash
# Ties a remote container's lifetime to the host's stream, so that it exits soon after the host, even a killed one.
#
#   watch STARTUP_TIMEOUT LIFETIME   The main process. Exits when `run` does, if `run` does not start within
#                                    STARTUP_TIMEOUT seconds, or after LIFETIME seconds.
#   run COMMAND...                   Runs COMMAND, and holds the FIFO open until it exits.

fifo=${TMPDIR:-/tmp}/.tsugi-watchdog

if [[ $1 == watch ]]; then
  # Survives the model's `pkill bash`.
  trap '' TERM
  mkfifo "$fifo" && exec 3<>"$fifo" || exit
  read -r -t "$2" -u 3 || exit
  exec 4<"$fifo" 3>&-
  # In a subshell, because bash reaps orphaned processes only while it waits for a child.
  (read -r -t "$3" -u 4 || ((SECONDS < $3))) && exit
  echo "it reached its deadline of $3 s" >&2
  exit 124
fi

trap : TERM
until [[ -p $fifo ]]; do sleep 0.05; done
exec 3>"$fifo"
echo >&3
"${@:2}" 3>&-
