# shellcheck shell=bash
# Resets a benchmark repository to its base commit. Each function runs in a separate subshell.

tsugi_enter_task_repository() {
  cd "$1" || exit
  set -eo pipefail
  # Setting both paths also bypasses git's ownership check, and overrides a core.worktree outside the copy.
  export GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD GIT_NO_REPLACE_OBJECTS=1
}

# Prints the paths of checked-out submodules. Skips symlinks and absolute gitdir paths, which could leave the copy.
tsugi_list_task_submodules() {
  local path
  [[ -f .gitmodules ]] || return 0
  git -c core.quotePath=false ls-files -s | sed -n '/^160000/p' | cut -f 2 | while IFS= read -r path; do
    [[ -L $path || ! -e $path/.git ]] || grep -qs '^gitdir: /' "./$path/.git" || printf '%s\n' "$path"
  done
}

# Initializes a repository in the directory $1 and commits all its files.
tsugi_init_task_repository() {
  tsugi_enter_task_repository "$1"
  git init -q --template=
  git add -A
  git -c user.name=tsugi -c user.email=tsugi@localhost -c gc.auto=0 commit -q --allow-empty -m Start
}

# Checks out commit $2 in repository $1. $3 is "image" for a container image. Keeps an image's setup changes, which
# SWE-bench either commits on top of $2 or leaves uncommitted.
tsugi_check_out() {
  local base submodules path tree_entry
  tsugi_enter_task_repository "$1"
  if ! base=$(git rev-parse -q --verify "$2^{commit}"); then
    echo "$1 has no commit $2" >&2
    exit 1
  fi
  if [[ $(git rev-parse HEAD) == "$base" ]]; then
    if [[ $3 == image ]] || git diff --quiet HEAD --; then return; fi
  elif [[ $(git log -1 --format='%P %s') == "$base SWE-bench" ]]; then
    return
  fi
  submodules=$(tsugi_list_task_submodules)
  git -c submodule.recurse=false reset -q --hard "$base"
  [[ ! $submodules ]] || while IFS= read -r path; do
    tree_entry=$(git ls-tree HEAD "./$path")
    case $tree_entry in
      160000*) (tsugi_check_out "$PWD/$path" "$(git rev-parse "HEAD:$path")") ;;
      '') rm -rf "./$path" ;;
    esac
  done <<<"$submodules"
}

# Succeeds if the repository has no remote and stores only HEAD's history and tags. The cheap checks run first.
tsugi_has_only_head_history() {
  local unreachable
  [[ -d .git && $(<.git/config) != *'[remote'* && ! $(git rev-list -1 --all --reflog --not HEAD) ]] || return
  unreachable=$(git -c core.commitGraph=false -c core.multiPackIndex=false fsck \
    --unreachable --connectivity-only --no-reflogs --no-progress HEAD) || return
  [[ ! $unreachable =~ (blob|tree|commit) ]]
}

# Reduces repository $1 and its submodules to HEAD's history, and empties the external git directories in $2 and up.
# Prints any remaining commit that is not an ancestor of HEAD.
tsugi_remove_later_commits() {
  local path
  tsugi_enter_task_repository "$1"
  [[ ! -f .gitmodules ]] || tsugi_list_task_submodules | while IFS= read -r path; do (tsugi_remove_later_commits "$PWD/$path"); done
  if (($# == 1)) && tsugi_has_only_head_history; then exec rm -rf .git/{logs,hooks,modules,*_HEAD,*MSG}; fi
  tsugi_rebuild_git_directory >/dev/null
  for path in "${@:2}"; do tsugi_clear_except_cwd "$path"; done
  { git rev-list HEAD; git cat-file --batch-all-objects --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p'; } |
    sort | uniq -u
}

# Replaces the git directory with one that has only HEAD, its ancestors and their tags. Copying what is kept, unlike
# deleting the rest, cannot miss a later commit in refs, reflogs, stashes, worktrees, packs or loose objects.
tsugi_rebuild_git_directory() {
  local new_git_dir=$PWD/.git.fresh git_dir common_dir tags name
  git_dir=$(git rev-parse --git-dir)
  common_dir=$(cd "$(git rev-parse --git-common-dir)" && pwd)
  # Build tools derive the version number from tags.
  tags=$(git for-each-ref --merged HEAD --format='%(objectname) %(refname)' refs/tags)

  mkdir -p "$new_git_dir"/{objects/{info,pack},refs/heads}
  echo "$common_dir/objects" >"$new_git_dir/objects/info/alternates"
  { echo HEAD; [[ -z $tags ]] || cut -d ' ' -f 1 <<<"$tags"; } |
    GIT_OBJECT_DIRECTORY=$new_git_dir/objects git pack-objects -q --revs --window=0 --delta-base-offset "$new_git_dir/objects/pack/pack"
  rm "$new_git_dir/objects/info/alternates"
  [[ -z $tags ]] || echo "$tags" >"$new_git_dir/packed-refs"
  git rev-parse HEAD >"$new_git_dir/refs/heads/main"
  echo 'ref: refs/heads/main' >"$new_git_dir/HEAD"
  for name in "$git_dir/index" "$common_dir"/{config,shallow}; do [[ ! -f $name ]] || cp -p "$name" "$new_git_dir"; done
  [[ ! -f $common_dir/info/exclude ]] || { mkdir "$new_git_dir/info" && cp "$common_dir/info/exclude" "$new_git_dir/info"; }
  git config -f "$new_git_dir/config" --unset core.worktree || :

  rm -rf .git
  mv "$new_git_dir" .git
  for name in $(git remote); do git config --remove-section "remote.$name"; done
  git reset -q
  rm -rf .git/{logs,ORIG_HEAD}
}

# Deletes everything in directory $1 except the path to $PWD, which may be a worktree inside it.
tsugi_clear_except_cwd() {
  local entry
  shopt -s dotglob nullglob
  for entry in "$1"/*; do
    if [[ $PWD/ != "$entry"/* ]]; then rm -rf "$entry"; elif [[ $entry != "$PWD" ]]; then tsugi_clear_except_cwd "$entry"; fi
  done
}
