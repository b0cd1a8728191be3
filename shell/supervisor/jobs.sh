# shellcheck shell=bash disable=SC2154
# Polling and signalling of the model's commands.

# Succeeds if the cgroup's OOM kill count has increased since the last call.
tsugi_take_oom_kill() {
  local events=/sys/fs/cgroup/memory.events name count
  [[ $tsugi_owns_cgroup == true ]] || return
  [[ -e $events ]] || events=/sys/fs/cgroup/memory/memory.oom_control
  while read -r name count && [[ $name != oom_kill ]]; do :; done <"$events"
  ((count > tsugi_oom_kills)) && tsugi_oom_kills=$count
}

tsugi_reap_job() {
  wait "${tsugi_groups[$1]}"
  tsugi_exit_codes[$1]=$?
}

tsugi_has_exited() {
  [[ ${tsugi_exit_codes[$1]} ]] || { ! kill -0 "${tsugi_groups[$1]}" && tsugi_reap_job "$1"; }
}

# Waits up to $2 seconds for the job $1. Prints "running" and the id of any pending stub call, or the exit code with any
# resource flags, the working directory and, if it is short, the full output.
tsugi_poll_job() {
  local job=$tsugi_dir/jobs/$1 timeout=$2 keep_state=$3 code call='' output
  until [[ ${tsugi_drained[$1]} ]] || { tsugi_has_exited "$1" && [[ -e $job.drained ]]; }; do
    # A killed shell sends no notification, and a background child may hold the output pipe open indefinitely.
    [[ ${tsugi_exit_codes[$1]} || -s $job.state || -e $job.drained ]] && timeout=0.05
    ((BASH_VERSINFO[0] >= 4)) || timeout=1
    read -r -t "$timeout" -u 9 call || break
    [[ $call ]] && break
  done
  if ! tsugi_has_exited "$1"; then
    printf 'running\0%s' "$call"
    return
  fi
  [[ $keep_state ]] && tsugi_load_state "$job.state"
  code=${tsugi_exit_codes[$1]}
  tsugi_take_oom_kill && code+=' oom'
  if IFS= read -r -d '' -n 32768 output <"$job.out"; then
    printf '%s\0%s\0' "$code" "$tsugi_cwd"
  else
    [[ $output || -s $job.sh ]] || code+=' full'
    printf '%s\0%s\0inline\0' "$code" "$tsugi_cwd"
    tsugi_print "$output"
  fi
}

# Succeeds if the process group $1 is still the one that a job created. Its id can be reused once the group is empty.
tsugi_owns_group() {
  local stat session members
  # Checks for a live leader without a fork, which would end the supervisor if the job has exhausted the process limit.
  read -r stat <"/proc/$1/stat" && [[ ${stat##*) } == ?" $$ "* ]] && return 0
  [[ $'\n'$(jobs -pr; jobs -ps)$'\n' != *$'\n'$1$'\n'* ]] || return 0
  # The job's leader has exited, so a process with the leader's id means that the id was reused.
  ! kill -0 "$1" || return 1
  if [[ -e /proc/$$/stat ]]; then
    # A group cannot span sessions. The fields after the name are the state, parent, group and session.
    read -r stat <"/proc/$$/stat"
    session=${stat##*) } && session=${session#* * * } && session=${session%% *}
    grep -qsE "\) . [0-9]+ $1 $session " /proc/[0-9]*/stat </dev/null
  else
    # Seatbelt refuses to run ps, but it also confines signals to the sandbox.
    members=$(ps -AEww -o pgid= -o command=) || return 0
    printf '%s\n' "$members" | grep -qE "^ *$1 .*TSUGI_JOB=$tsugi_token:"
  fi
}

# Sends the signal $1 to the process group of the job $2.
tsugi_signal_group() {
  local group=${tsugi_groups[$2]}
  if [[ $group ]] && kill -0 -- "-$group" && tsugi_owns_group "$group"; then kill "-$1" -- "-$group"; fi
  return 0
}

# Sends the signal $1 to the process group of the job $2, and to any other process with its TSUGI_JOB value. An empty $2
# selects every job.
tsugi_signal_job() {
  local signal=$1 id=$2 pid job_id
  for job_id in "${!tsugi_groups[@]}"; do
    [[ -z $id || $id == "$job_id" ]] && tsugi_signal_group "$signal" "$job_id"
  done
  while IFS=/ read -r _ _ pid _; do
    kill "-$signal" "$pid"
  done < <(grep -lsa "TSUGI_JOB=$tsugi_token:${id:+$id:}" /proc/[0-9]*/environ </dev/null)
  return 0
}

# Drops the jobs whose process group is empty.
tsugi_prune_jobs() {
  local id
  for id in "${!tsugi_groups[@]}"; do
    if tsugi_has_exited "$id" && ! kill -0 -- "-${tsugi_groups[id]}"; then unset "tsugi_groups[$id]"; fi
  done
}
