# shellcheck shell=bash
# The snapshot store: a private git directory that records the repository's files byte for byte. Changes to the
# repository's HEAD, index, config or hooks do not affect it. Each function runs in its own subshell.

tsugi_use_repository() {
  tsugi_root=$1 tsugi_store=$2
  tsugi_no_conversion='* -text -eol -filter -ident -working-tree-encoding'
  # The find of BusyBox cannot compare change times.
  if find /dev/null -cnewer /dev/null 2>/dev/null; then tsugi_newer_predicate=-cnewer; else tsugi_newer_predicate=-newer; fi
}

tsugi_enter_store() {
  cd "$tsugi_root" || exit
  export GIT_DIR=$tsugi_store GIT_WORK_TREE=$tsugi_root GIT_CONFIG_NOSYSTEM=1 GIT_LITERAL_PATHSPECS=1
}

# Selects the repository at the relative path $1. Setting GIT_DIR also skips git's ownership check.
tsugi_enter_repository() {
  cd "$tsugi_root/$1" || exit
  export GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD GIT_LITERAL_PATHSPECS=1
  export GIT_CONFIG_PARAMETERS="'core.fsmonitor=' 'core.hookspath=/dev/null'"
}

# Creates the store with the ignore patterns $1. It links or copies the repository's objects, so that unchanged files
# are not stored again and the agent cannot delete them.
tsugi_create_store() {
  local common settings='' excludes=''
  tsugi_enter_repository .
  mkdir -p "$tsugi_store"/{objects/info,refs,info} || exit
  if common=$(exec git rev-parse --git-common-dir) && [[ -d $common/objects ]]; then
    IFS= read -r -d '' settings <"$common/config"
    [[ ! -r $common/info/exclude ]] || IFS= read -r -d '' excludes <"$common/info/exclude"
    cp -Rl "$common/objects/." "$tsugi_store/borrowed" 2>/dev/null ||
      { rm -rf "$tsugi_store/borrowed" && cp -R "$common/objects/." "$tsugi_store/borrowed"; } || exit
    # The repository's alternates may be relative paths, which git resolves here.
    rm -f "$tsugi_store/borrowed/info/alternates"
    {
      echo "$tsugi_store/borrowed"
      [[ ! -s $common/objects/info/alternates ]] || git count-objects -v | sed -n 's/^alternate: //p'
    } >"$tsugi_store/objects/info/alternates" || exit
  fi
  cd "$tsugi_store" || exit
  {
    printf '%s\n' '[core]' 'compression = 0' 'preloadIndex = false' 'quotePath = true' '[index]' 'skipHash = true' \
      '[user]' 'name = tsugi' 'email = tsugi@localhost'
    [[ $settings != *[fF]ormat' = sha256'* ]] ||
      printf '%s\n' '[core]' 'repositoryFormatVersion = 1' '[extensions]' 'objectFormat = sha256'
  } >config && echo "$tsugi_no_conversion diff=tsugi" >info/attributes &&
    tsugi_print "$1"$'\n'"$excludes" >info/exclude && echo 'ref: refs/baseline' >HEAD
}

tsugi_git() {
  tsugi_enter_store
  exec git "$@"
}

# Resets the files to the tree $1. Python validates bytecode by size and whole seconds, so that of changed files is removed.
tsugi_check_out() {
  local path name
  tsugi_enter_store
  git diff-index --cached --name-only -z "$1" | while IFS= read -r -d '' path; do
    [[ $path == *.py ]] || continue
    path=./$path name=${path##*/}
    rm -f "${path%/*}/__pycache__/${name%.py}".*.pyc
  done
  exec git read-tree --reset -u "$1"
}

# Runs git on the store's temporary index.
tsugi_git_temporary() {
  GIT_INDEX_FILE=$tsugi_store/temporary-index tsugi_git "$@"
}

# Prints the index entries of the repository at the relative path $1.
tsugi_list_tracked() {
  tsugi_enter_repository "$1"
  exec git ls-files -sz
}

# Lists the files of the nested repository $1 that are not ignored. In a status, git reports it only as a whole.
tsugi_list_nested() {
  tsugi_enter_store
  cd "./$1" || exit
  GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$GIT_DIR/no-index exec git ls-files -oz --exclude-standard
}

# Prints the status, and refreshes the index so that unchanged files are not hashed again. The timestamp file $1 gets
# the time of this scan.
tsugi_scan() {
  tsugi_enter_store
  : 2>/dev/null >"$GIT_DIR/$1"
  exec git status --porcelain -z -uall --ignored=matching --no-renames --ignore-submodules=all
}

# Runs find with the expression in the arguments on the paths on standard input.
tsugi_find() {
  tsugi_enter_store
  xargs -0 bash -c "find \"\$@\" $(printf '%q ' "${@/#-cnewer/$tsugi_newer_predicate}")" bash
}

# Prints the paths on standard input that do not exist.
tsugi_select_missing() {
  local path
  tsugi_enter_store
  while IFS= read -r -d '' path; do [[ -e $path || -L $path ]] || printf '%s\0' "$path"; done
}

# Prints the paths on standard input that are unreadable or larger than $1 blocks.
tsugi_select_unstorable() {
  tsugi_enter_store
  # shellcheck disable=SC2016
  xargs -0 bash -c 'find "$@" -prune -type f -size "+$0" -print0
    for path; do [[ -r $path || -L $path ]] || printf "%s\0" "$path"; done' "$1"
}

# Stages the paths on standard input. One that fails, such as a file replaced by a FIFO, does not block the others.
# shellcheck disable=SC2154
tsugi_stage() {
  local path
  tsugi_enter_store
  git update-index --add --remove --replace -z --stdin && return
  rm -f "$GIT_DIR/index.lock"
  while IFS= read -r -d '' path; do
    git update-index --add --remove --replace -- "$path" && continue
    # With a readable file the cause is elsewhere, such as a full disk. An unreadable one keeps its last staged content.
    [[ -f $path && -r $path ]] && return 1
    [[ -f $path ]] || git update-index --force-remove -- "$path" || return
  done <"$tsugi_input"
}

# Makes the index the baseline, and prints its tree id.
tsugi_set_baseline() {
  local tree
  tsugi_enter_store
  tree=$(exec git write-tree) && git commit-tree -m baseline "$tree" >"$GIT_DIR/refs/baseline" && echo "$tree"
}

# Merges the change from blob $1 to blob $3 into blob $2, and prints the result's id. $3 wins conflicts and binary files.
tsugi_merge_blobs() {
  local file=$tsugi_store/merge
  tsugi_enter_store
  git cat-file blob "$1" >"$file.base" && git cat-file blob "$2" >"$file" && git cat-file blob "$3" >"$file.new" || exit
  if git merge-file --theirs "$file" "$file.base" "$file.new"; then git hash-object -w --stdin <"$file"; else echo "$3"; fi
}

# Succeeds if git can use the selected repository, and writes only below the directory $1 when it does. A copied link
# or absolute pointer can lead back to the user's own git directory.
tsugi_is_private_repository() {
  local directory path private
  private=$(cd "$1/" && pwd -P)
  for directory in "$(git rev-parse --git-dir)" "$(git rev-parse --git-common-dir)"; do
    [[ $directory && $(cd "$directory" && pwd -P) == "${private%/}"/* ]] || return
    for path in "$directory"/{HEAD,index,info,logs,objects,refs}; do [[ ! -L $path ]] || return; done
  done
}

# Commits the current files in the repository at the relative path $2, unless HEAD has them already, and turns content
# conversion off there. $1 is as above, and the other arguments are checked-out submodules. The top repository takes
# the store's index, plus the submodule entries on standard input.
tsugi_commit_starting_state() {
  local git_directory common tree head commit
  tsugi_enter_repository "$2"
  tsugi_is_private_repository "$1" || exit 0
  set -e
  git_directory=$(git rev-parse --git-dir) common=$(git rev-parse --git-common-dir)
  # The user's git may have held a lock. Sparse patterns would make a reset delete the committed files outside them.
  rm -f "$git_directory"/{index.lock,HEAD.lock,info/sparse-checkout} "$common/$(git symbolic-ref -q HEAD).lock"
  mkdir -p "$common"/{objects/,}info
  printf '\n%s\n' "$tsugi_no_conversion" >>"$common/info/attributes"
  if [[ $2 == . ]]; then
    printf '\n%s\n' "$tsugi_store/objects" >>"$common/objects/info/alternates"
    cp -p "$tsugi_store/index" "$git_directory/index"
    git -c core.sparseCheckout=false update-index --force-write-index -z --index-info
    (($# == 2)) || git update-index --add -- "${@:3}"
  else
    # New entries have no assume-unchanged flag.
    git ls-files -sz | git update-index -z --index-info
    # A nested repository without a commit cannot be added.
    git add -A --ignore-errors || :
  fi
  tree=$(git write-tree)
  head=$(git rev-parse -q --verify HEAD) || head=''
  [[ $head && $(git rev-parse "HEAD^{tree}") == "$tree" ]] && exit
  export GIT_{AUTHOR,COMMITTER}_NAME=tsugi GIT_{AUTHOR,COMMITTER}_EMAIL=tsugi@localhost
  commit=$(git commit-tree --no-gpg-sign ${head:+-p "$head"} -m 'Uncommitted changes at the start of the task' "$tree")
  git update-ref HEAD "$commit"
}
