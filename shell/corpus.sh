# shellcheck shell=bash
# Usage: tsugi_print_texts DIRECTORY MAX_BYTES. Prints PATH NUL CONTENT NUL for each NUL-terminated path on stdin.
# Skips symlinks, binary files and files of MAX_BYTES or more.
tsugi_print_texts() {
  local path text
  cd "$1" || exit
  while IFS= read -r -d '' path; do
    [[ -f $path && -r $path && ! -L $path ]] || continue
    # `read` fails only if it reaches EOF before a NUL and before MAX_BYTES.
    IFS= read -r -d '' -n "$2" text <"$path" || printf '%s\0%s\0' "$path" "$text"
  done
}
