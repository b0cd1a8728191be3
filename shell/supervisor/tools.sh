# shellcheck shell=bash disable=SC2154
# The tools' I/O, which is independent of the model's shell state.

# Evaluates the definitions in $1, and records the supervisor's functions to exclude them from the model's state.
tsugi_define() {
  eval "$1" && declare -F >"$tsugi_dir/functions" || return
  IFS= read -r -d '' tsugi_functions <"$tsugi_dir/functions"
  tsugi_functions=${tsugi_functions//declare -f /}
}

# Prints a request's payload of $1 bytes. $2 is non-empty if the payload is text.
tsugi_print_payload() {
  local text
  if (($1 == 0)); then
    return 0
  elif [[ $2 && $tsugi_has_buffered_read ]]; then
    tsugi_read_text text "$1" && tsugi_print "$text"
  else
    head -c "$1"
  fi
}

# Runs a tool's command with the payload as stdin. $1 and $2 are the arguments of tsugi_print_payload.
tsugi_exec() {
  local tsugi_input=/dev/null
  if (($1 > 0)); then
    tsugi_input=$tsugi_dir/input
    # Ext4 flushes a file that is truncated and written through the same descriptor.
    : >"$tsugi_input" && tsugi_print_payload "$1" "$2" >>"$tsugi_input" || return
  fi
  (ulimit -t 300 2>/dev/null; "${@:3}") <"$tsugi_input"
}

# Runs a command in the directory $1. Exits with 80 if `cd` fails.
tsugi_exec_in() {
  cd "$1" || exit 80
  exec "${@:2}"
}

# Prints up to $2 bytes of the file $1. Returns 80 if it is missing, 81 for a directory, and 82 for a special file.
tsugi_read() {
  if [[ -d $1 ]]; then return 81; elif [[ ! -e $1 ]]; then return 80; elif [[ ! -f $1 ]]; then return 82; fi
  (exec head -c "$2" <"$1")
}

# Overwrites the file $3 in place, preserving its mode, owner and links. It is truncated only afterwards: truncating
# first would free its blocks, and on a full disk even the old content could then not be restored.
tsugi_write() {
  local status
  if ! tsugi_open_for_writing "$3"; then
    tsugi_print_payload "$1" "$2" >/dev/null
    return 1
  fi
  tsugi_print_payload "$1" "$2" >&7 && if [[ -f $3 ]] && read -r -d '' -n 1 -u 7 _; then dd of="$3" bs=1 seek="$1" </dev/null; fi
  status=$?
  exec 7>&-
  return "$status"
}

# Opens the file $1 on descriptor 7, without truncating it.
tsugi_open_for_writing() {
  if [[ -p $1 ]]; then
    echo "$1: Is a pipe" >&2
    return 1
  fi
  { [[ -d ${1%/*}/ ]] || mkdir -p "${1%/*}"; } && exec 7<>"$1"
}

# Bash parses the whole line before `return` runs, so $1 never executes. An unterminated here-document consumes the
# closing brace, which is an error.
tsugi_check_syntax() {
  shopt -s extglob
  eval "return 0; { :; $1"$'\n\n}'
}
