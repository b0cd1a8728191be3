# shellcheck shell=bash
# Keeps one command running across the requests of a server that can only run commands to completion.
# No request blocks, because the SWE-ReX server handles one request at a time.
#
#   ID open LEASE COMMAND...             Starts COMMAND. Closes its stdin after LEASE seconds without a request.
#   ID exchange SEQUENCE OFFSET DATA...  Sends base64 DATA once per SEQUENCE. Prints stdout from OFFSET in base64.
#   ID close                             Closes the command's stdin.
#   ID remove                            Removes the files of a relay that was killed.
#
# After the command has exited and all of its stdout is read, `exchange` prints its stderr and exits with 3.

directory=${TMPDIR:-/tmp}/.tsugi-relay-$1

forward_input() {
  local sequence last_sequence=0
  while read -r -t "$1" sequence && [[ $sequence != close ]]; do
    if ((sequence > last_sequence)); then
      base64 -d <"$directory/$sequence"
      last_sequence=$sequence
    fi
    [[ -z $sequence ]] || rm -f "$directory/$sequence"
  done <>"$directory/notify"
}

case $2 in
  open)
    mkdir -m 700 "$directory" && mkfifo "$directory/notify" && : >"$directory/out" && hash base64 tail head || exit
    set -m
    {
      trap : TERM
      { trap '' TERM; forward_input "$3"; } | { trap : TERM; "${@:4}" >"$directory/out" 2>"$directory/errors"; : >"$directory/exited"; }
      rm -rf "$directory"
    } </dev/null >/dev/null 2>&1 &
    echo $! >"$directory/leader"
    ;;
  exchange)
    cd "$directory" 2>/dev/null || exit 3
    sequence=''
    if (($# > 4)); then
      sequence=$3
      printf %s "${@:5}" >"$sequence.part" && mv "$sequence.part" "$sequence" || exit
    fi
    echo "$sequence" 1<>notify
    read -r group <leader
    [[ ! -e exited ]] && kill -0 -- "-$group" 2>/dev/null
    exited=$?
    output=$(tail -c "+$(($4 + 1))" out | head -c 4194304 | base64)
    printf %s "$output"
    if [[ -z $output ]] && ((exited)); then
      tail -c 2000 errors >&2
      exit 3
    fi
    ;;
  close) echo close 1<>"$directory/notify" ;;
  remove) rm -rf "$directory" ;;
esac
