# shellcheck shell=bash
# The sandbox side of the shell protocol. It must run on bash 3.2 with BSD, GNU or BusyBox utilities.
#
# Request: the line "TOKEN NONCE LENGTH", LENGTH bytes of quoted arguments, then any payload.
# Reply: stdout, then "NONCE STATUS STDERR NONCE".
# The host sends the next request only after a reply. Model commands run only in forks of this process.
# The host sets tsugi_token, tsugi_parent, tsugi_output_kib, tsugi_owns_cgroup and tsugi_ephemeral, and sends the other
# files of this directory first.
# shellcheck disable=SC2154,SC2034

tsugi_send_reply() {
  local errors=''
  (($1 == 0)) || IFS= read -r -d '' -n 4096 errors <"$tsugi_dir/errors"
  printf '%s%d %s%s' "$tsugi_nonce" "$1" "$errors" "$tsugi_nonce"
}

# Unlike `printf`, `echo` does not write each line separately. But it may parse a leading "-" as an option.
tsugi_print() {
  if [[ ${1:0:1} == - ]]; then printf %s "$1"; else echo -nE "$1"; fi
}

# Reads $2 bytes of text into the variable $1. Only with -N does bash read a pipe by more than a byte at a time.
tsugi_read_text() {
  # shellcheck disable=SC2229
  if [[ $tsugi_has_buffered_read ]]; then IFS= read -r -N "$2" "$1"; else IFS= read -r -d '' -n "$2" "$1"; fi
}

tsugi_clean_up() {
  tsugi_signal_job KILL '' 2>/dev/null
  rm -rf "$tsugi_dir" 2>/dev/null || { chmod -R u+rwx "$tsugi_dir" && rm -rf "$tsugi_dir"; }
}

tsugi_initialize() {
  local tsugi_name
  for tsugi_name in cat cp dd grep head mkdir mkfifo rm tail wc git; do
    hash "$tsugi_name" 2>/dev/null || tsugi_missing+=" $tsugi_name"
  done
  if [[ $tsugi_missing ]]; then
    echo "these programs are missing from the sandbox:$tsugi_missing" >&2
    return 1
  fi
  tsugi_dir=${tsugi_parent:-${TMPDIR:-/tmp}}/.tsugi-${tsugi_token:0:8}
  # shellcheck disable=SC2174
  mkdir -p -m 700 "$tsugi_dir" "$tsugi_dir"/{bin,jobs,scratch} || return
  tsugi_pipe=$tsugi_dir/pipe
  mkfifo "$tsugi_dir/notify" "$tsugi_pipe" && exec 9<>"$tsugi_dir/notify" || return
  [[ $tsugi_ephemeral == true ]] || trap tsugi_clean_up EXIT
  trap : TERM INT PIPE
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 401)) || tsugi_has_buffered_read=true
  shopt -s expand_aliases
  tsugi_default_options=$BASHOPTS
  tsugi_define :
  (tsugi_save_state "$tsugi_dir/initial.state") || return
  tsugi_load_state "$tsugi_dir/initial.state"
  tsugi_home=$PWD
  # From here on the saved state is the only source of the model's environment, so that `unset` persists too.
  for tsugi_name in $tsugi_model_names; do
    [[ $tsugi_name == PATH || $tsugi_name == LD_LIBRARY_PATH ]] || unset "$tsugi_name"
  done
  # A locale stays cached once loaded, so that commands need not load the presets' C.UTF-8 again.
  { LC_ALL=C.UTF-8; } 2>/dev/null
  export PATH=/usr/bin:/bin:$PATH LC_ALL=C
}

tsugi_get_directory() {
  printf %s "$tsugi_dir"
}

tsugi_groups=() tsugi_exit_codes=() tsugi_drained=()
tsugi_initialize || exit
# This loop and its fork are outside any function, where the model's declarations would be local.
while read -r tsugi_sender tsugi_nonce tsugi_length; do
  # Skips the remainder of a payload that could not be stored.
  [[ $tsugi_sender == "$tsugi_token" ]] || continue
  tsugi_read_text tsugi_args "$tsugi_length" || exit
  eval "set -- $tsugi_args"
  if [[ $1 != start ]]; then
    "tsugi_$1" "${@:2}" 2>"$tsugi_dir/errors"
    tsugi_send_reply $?
    continue
  fi
  tsugi_id=$2 tsugi_poll_seconds=$3 tsugi_command=$4 tsugi_job=$tsugi_dir/jobs/$2
  tsugi_prune_jobs 2>/dev/null
  (($# == 4)) || tsugi_write_stubs "${@:5}" 2>/dev/null
  if ! tsugi_open_pipe 2>"$tsugi_dir/errors"; then
    tsugi_send_reply 1
    continue
  fi
  set -m
  (
    # Re-enabling job control makes bash forget this process group, which `kill %1` would otherwise signal.
    set +m -m +m --
    unset PATH LC_ALL LD_LIBRARY_PATH
    eval "$tsugi_state" 2>/dev/null
    [[ ! $tsugi_stubs || :$PATH: == *:"$tsugi_stubs":* ]] || tsugi_add_stubs_to_path
    export TSUGI_JOB=$tsugi_token:$tsugi_id:
    # A child that is killed immediately after the fork also runs this trap.
    tsugi_shell_pid=$BASHPID
    trap '{
      [[ ${BASHPID-} != "$tsugi_shell_pid" ]] || { [[ ${tsugi_code-} ]] || tsugi_save_state "$tsugi_job.state"; eval "$tsugi_exit_hook"; }
    } 2>/dev/null' EXIT
    # Sourcing a file gives errors the command's line numbers. On a full disk, `eval` is the fallback.
    if builtin printf '%s\n' "$tsugi_command" 2>/dev/null >"$tsugi_job.sh"; then
      # shellcheck disable=SC1090
      source "$tsugi_job.sh"
    else
      eval "$tsugi_command"
    fi
    # The command may have replaced the EXIT trap.
    { tsugi_code=$?; tsugi_save_state "$tsugi_job.state"; } 2>/dev/null
    exit "$tsugi_code"
  ) </dev/null >&7 2>&1 6>&- 7>&- 8<&- 9>&- &
  set +m
  tsugi_groups[tsugi_id]=$!
  {
    tsugi_route_output "$tsugi_poll_seconds"
    [[ ! $tsugi_poll_seconds ]] || tsugi_poll_job "$tsugi_id" "$tsugi_poll_seconds" keep
  } 2>/dev/null
  tsugi_send_reply 0
done
