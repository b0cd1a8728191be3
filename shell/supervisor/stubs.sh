# shellcheck shell=bash disable=SC2154
# The supervisor side of `stub.sh`.

# Arguments: the stub's source, then the name and input flag of each command.
tsugi_write_stubs() {
  local text=$1 header
  tsugi_stubs=$tsugi_dir/bin
  while (($# > 2)); do
    printf -v header '#!%s -p\ndirectory=%q name=%q input_flag=%q PATH=%q\n' "$BASH" "$tsugi_dir" "$2" "$3" "$PATH"
    tsugi_print "$header$text" >"$tsugi_stubs/$2"
    shift 2
  done
  chmod +x "$tsugi_stubs"/*
}

# The stubs take precedence over the system's `open` and `edit`, but not over a project program with a tool's name.
tsugi_add_stubs_to_path() {
  local rest=$PATH: prefix=:$PATH:/usr/bin:
  prefix=${prefix%%:/usr/bin:*}:/bin: && prefix=${prefix%%:/bin:*}
  PATH=${rest:0:${#prefix}}$tsugi_stubs:${rest:${#prefix}}
  export PATH=${PATH%:}
}

# Prints the stub call $1 at most once, and only if the calling process is alive.
tsugi_take_call() {
  local call=$tsugi_dir/jobs/$1 caller=${1#call-}
  [[ -f $call && -s $call ]] && kill -0 "${caller%-*}" && cat "$call" && : >"$call"
}

tsugi_reply_to_call() {
  local call=$tsugi_dir/jobs/$1
  tsugi_print_payload "$3" "$4" >"$call.out"
  echo "$2" >"$call.code"
  echo 1<>"$call.notify"
}
