# shellcheck shell=bash disable=SC2154,SC2034
# The model's working directory, variables, functions and aliases, which are stored as bash code between commands.

# Bash can be built without `compgen`, so the fallback expands the names for each first letter.
tsugi_list_variables() {
  local tsugi_letter
  compgen -v -X 'tsugi_*' 2>/dev/null && return 0
  for tsugi_letter in {A..Z} {a..z} _; do eval "printf '%s\n' \${!$tsugi_letter@}"; done
}

# Writes to the file $1: all variable names, the model's variable names, the working directory, and the state as bash
# code. Each field ends with a NUL, so that truncation is detectable. Runs with the model's traps and functions active.
# shellcheck disable=SC2016,SC2086,SC2094
tsugi_save_state() {
  set +eux
  trap - ERR DEBUG RETURN
  local IFS=$' \n' tsugi_name tsugi_names
  {
    tsugi_list_variables && builtin printf '\0' && IFS= builtin read -r -d '' tsugi_names <"$1" || return
    # Filtering the names is slow, and few commands add or remove one.
    [[ $tsugi_names == "$tsugi_known_names" ]] || tsugi_filter_names $tsugi_names
    builtin printf '%s\0%s\0%s\n' "$tsugi_model_names" "$PWD" 'builtin cd -- "$tsugi_cwd" || builtin cd -- "$tsugi_home"' &&
      { [[ -z $tsugi_model_names ]] || declare -p $tsugi_model_names; } || return
    # Status 1 means that the model has no functions, so the supervisor's need not be unset.
    compgen -A function -X 'tsugi_*' >/dev/null
    (($? == 1)) || { unset -f $tsugi_functions; builtin echo 'shopt -s extglob'; declare -f; builtin echo 'shopt -u extglob'; }
    umask -p
    alias -p
    if [[ ! $BASHOPTS ]]; then
      # Bash before 4.1 lacks BASHOPTS.
      shopt -p
    elif [[ $BASHOPTS != "$tsugi_default_options" ]]; then
      builtin echo "shopt -s ${BASHOPTS//:/ }"
    fi
    builtin printf '\0'
  } >|"$1"
}

tsugi_filter_names() {
  tsugi_model_names=''
  for tsugi_name; do
    case $tsugi_name in
      tsugi_* | BASH | BASHOPTS | BASHPID | BASH_[!E]* | BASH_EX* | COMP_* | DIRSTACK | EPOCH* | EUID | FUNCNAME) ;;
      GROUPS | HISTCMD | HOSTTYPE | IFS | LINENO | MACHTYPE | OPT??? | OSTYPE | PIPESTATUS | PPID | PS? | PWD) ;;
      RANDOM | SECONDS | SHELLOPTS | SRANDOM | TSUGI_JOB | UID | _) ;;
      *) tsugi_model_names+=" $tsugi_name" ;;
    esac
  done
}

tsugi_load_state() {
  local IFS='' names model_names cwd state
  { read -r -d '' names && read -r -d '' model_names && read -r -d '' cwd && read -r -d '' state; } <"$1" || return 0
  tsugi_known_names=$names tsugi_model_names=$model_names tsugi_cwd=$cwd tsugi_state=$state
}

tsugi_set_home() {
  tsugi_home=$1 tsugi_cwd=$1
}

# Removes the stub directory from PATH, since in another shell these stubs would block indefinitely.
tsugi_get_state() {
  local state=$tsugi_state
  [[ ! $tsugi_stubs ]] || { state=${state//"$tsugi_stubs":/} && state=${state//:"$tsugi_stubs"/}; }
  tsugi_print "$state"
}

tsugi_set_state() {
  tsugi_state=$(tsugi_print_payload "$1" "$2")
}
