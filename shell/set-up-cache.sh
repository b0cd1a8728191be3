# shellcheck shell=bash
# Records set-up's changes to a sandbox's files, and replays them. Requires GNU findutils and tar; if recording
# fails, set-up runs uncached. Each function runs in its own subshell.

tsugi_use_set_up_cache() {
  tsugi_project=$1 tsugi_record=$2
  mkdir -p "$tsugi_record"
}

tsugi_hash_files() {
  local path
  git ls-files -z --exclude-standard "$@" | while IFS= read -r -d '' path; do
    [[ ! -f $path ]] || printf '%s\0' "$path"
  done | xargs -0r sha256sum --
}

tsugi_print_tracked_state() {
  git rev-parse HEAD && git --no-optional-locks diff --binary --no-ext-diff HEAD
}

# Prints a hash of what set-up may read: the files that the arguments match or, with none, the whole repository.
tsugi_hash_set_up_inputs() {
  set -o pipefail
  cd "$tsugi_project" || exit
  {
    if (($# > 0)); then tsugi_hash_files -co -- "$@"; else tsugi_print_tracked_state && tsugi_hash_files -o; fi || exit
    # Installed dependencies, such as node_modules, affect set-up's result.
    git ls-files -zoi --directory --exclude-standard | { grep -zx '[^/]*/' || :; } | xargs -0r stat -c '%n %Y' --
  } | sha256sum
}

# Prints the mount points whose "DEVICE ro" or "DEVICE rw" matches the pattern $1, each followed by a NUL.
tsugi_list_mounts() {
  local device path options
  while read -r _ _ device _ path options _; do
    # The kernel writes special characters as three octal digits.
    # shellcheck disable=SC2053
    [[ "$device ${options%%,*}" != $1 ]] || printf '%b\0' "${path//\\/\\0}"
  done </proc/self/mountinfo
}

# Lists the paths that set-up can write. Arguments: the home directory, then any tests for find.
tsugi_list_writable_paths() {
  local roots=(/ /tmp /var/tmp "$1" "$tsugi_project") read_only=() path device
  shift
  # Bind mounts can share the root's device, so -xdev neither skips the read-only ones nor reaches those below them.
  while read -r _ _ device _ path _ && [[ $path != / ]]; do :; done </proc/self/mountinfo
  while IFS= read -r -d '' path; do roots+=("$path"); done < <(tsugi_list_mounts "$device rw")
  while IFS= read -r -d '' path; do
    [[ ! -e $path ]] || read_only+=(-o -samefile "$path")
  done < <(tsugi_list_mounts '* ro')
  printf '%s\0' "${roots[@]}" | sort -zu | while IFS= read -r -d '' path; do
    find "$path" -xdev \( -path "${tsugi_record%/.tsugi-*}/.tsugi-*" -o -samefile "$tsugi_project/.git" -o -path /proc -o -path /sys \
      -o -path /dev "${read_only[@]}" \) -prune -o ! -type s "$@" -print0 2>/dev/null
  done | sort -zu
}

# $1 is the home directory.
tsugi_start_recording() {
  cd "$tsugi_project" || exit
  tsugi_print_tracked_state >"$tsugi_record/tracked" && tsugi_list_writable_paths "$1" >"$tsugi_record/before" || exit
  : >"$tsugi_record/started"
  # File timestamps have a granularity of a few milliseconds.
  sleep 0.02
}

# Writes the record and prints its size. $1 is the home directory. Standard input has paths in mounts too large to walk.
# Fails if set-up changed a tracked file, which a record must never overwrite.
tsugi_finish_recording() {
  local path
  cd "$tsugi_project" || exit
  [[ -s $tsugi_record/before && $(tsugi_print_tracked_state | sha256sum) == $(sha256sum <"$tsugi_record/tracked") ]] || exit
  cd "$tsugi_record" || exit
  while IFS= read -r -d '' path; do
    [[ -f $path && $path != /proc/* && $path -nt started ]] || continue
    echo "it changes $path, a mount point that tar cannot replace" >&2
    exit 1
  done < <(tsugi_list_mounts '* rw')
  tsugi_list_writable_paths "$1" | comm -z -13 - before >deleted || exit
  tsugi_list_writable_paths "$1" -cnewer started >changed
  # shellcheck disable=SC2016
  while IFS= read -r -d '' path; do
    if [[ -e $path || -L $path ]]; then printf '%s\0' "$path"; else printf '%s\0' "$path" >>deleted; fi
  done | xargs -0r bash -c 'find "$@" -prune ! -type s -cnewer started -print0' bash >>changed || exit
  # Without capabilities, root cannot extract into a read-only directory, such as a Go module's.
  tar -cPf files --format=posix --mode=u+w --no-recursion --null -T changed && stat -c %s files
}

tsugi_verify_set_up() {
  [[ -s $tsugi_record/files ]] && tar -tPf "$tsugi_record/files" >/dev/null
}

tsugi_replay_set_up() {
  local path
  cd "$tsugi_project" || exit
  xargs -0r rm -rf -- <"$tsugi_record/deleted" || exit
  git -c core.quotePath=false ls-files | while IFS= read -r path; do
    printf '%s\n' "$tsugi_project/$path"
  done >"$tsugi_record/tracked"
  tar -xPpf "$tsugi_record/files" --no-overwrite-dir --anchored --no-wildcards -X "$tsugi_record/tracked"
}
