# shellcheck shell=bash disable=SC2154
# A command's output goes through a pipe to JOB.out. A collector costs two processes, so the supervisor itself drains
# the output of a fast command, which fits in the pipe buffer. If the job's shell creates JOB.out first, the supervisor
# drains the pipe; otherwise a collector does.

tsugi_block_bytes=256
# Runs last in a job's shell. It is a string, since saving the state may have unset the supervisor's functions.
# shellcheck disable=SC2016,SC2034
tsugi_exit_hook='{
  builtin umask 077
  set -C
  [[ $tsugi_has_buffered_read ]] && builtin true >"$tsugi_job.out" && builtin printf "\4%s%${tsugi_block_bytes}s" "$tsugi_token"
  builtin echo 1<>"$tsugi_dir/notify"
} 1<>"$tsugi_pipe"'

# Opens the next job's pipe on descriptors 8 (read) and 7 (write). A collector is forked in advance and waits on
# descriptor 6, since the job that needs it may exhaust the process limit.
tsugi_open_pipe() {
  if [[ ! -p $tsugi_pipe || $tsugi_collected_job && ! -e $tsugi_collected_job.drained ]]; then
    tsugi_pipe=$tsugi_job.pipe tsugi_collector=''
    # On a full disk the command must still run, since it may free space.
    mkfifo "$tsugi_pipe" || tsugi_pipe=/dev/null
  fi
  tsugi_collected_job=''
  # shellcheck disable=SC2094
  exec 7<>"$tsugi_pipe" 8<"$tsugi_pipe" 7>"$tsugi_pipe" || return
  [[ $tsugi_collector ]] && kill -0 "$tsugi_collector" && return
  exec 6>&-
  exec 6> >(exec >/dev/null 2>&1 7>&- && tsugi_collect_output)
  tsugi_collector=$!
}

# Drains the new job's output or assigns it to the collector. If $1 is set, first waits 50 ms for the job to exit.
tsugi_route_output() {
  local call=''
  exec 7>&-
  if [[ $1 && $tsugi_has_buffered_read ]]; then
    while read -r -t 0.05 -u 9 call && [[ ! $call && ! -e $tsugi_job.out ]]; do :; done
    # Requeues a stub's notification for the next poll.
    [[ ! $call ]] || echo "$call" >&9
  fi
  set -C
  true >"$tsugi_job.out" || [[ ! -e $tsugi_job.out ]] || tsugi_drain_pipe
  set +C
  if [[ ! ${tsugi_drained[tsugi_id]} ]]; then
    printf '%s\n' "$tsugi_id" "$tsugi_id" >&6
    tsugi_collected_job=$tsugi_job tsugi_collector=''
  fi
  exec 8<&-
}

# Reads up to the end marker that tsugi_exit_hook writes. A read with a timeout can drop bytes, and one without may
# block indefinitely on a background child. So a block of padding follows the marker, which ensures that every read
# completes.
tsugi_drain_pipe() {
  local marker=$'\4'$tsugi_token output='' previous='' block='' last
  until [[ $previous$block == *"$marker"* ]]; do
    output+=$previous previous=$block
    IFS= read -r -N "$tsugi_block_bytes" -u 8 block || break
  done
  block=$previous$block
  last=${block%%"$marker"*}
  tsugi_print "$output$last" >>"$tsugi_job.out"
  read -r -N $((tsugi_block_bytes + ${#last} + ${#marker} - ${#block})) -u 8 block
  tsugi_reap_job "$tsugi_id"
  if read -r -t 0 -u 8; then
    if IFS= read -r -N 1 -u 8 block; then tsugi_print "$block" >>"$tsugi_job.out"; else tsugi_drained[tsugi_id]=true; fi
  fi
}

# Reads the job id once for each of the collector's two processes. Then copies the pipe to JOB.out, up to
# tsugi_output_kib, and the tail of any excess to JOB.tail.
tsugi_collect_output() {
  local jobs=$tsugi_dir/jobs id status
  trap '' TERM INT HUP XFSZ
  ulimit -f "$tsugi_output_kib"
  (read -r id && exec cat <&8 >>"$jobs/$id.out")
  status=$?
  read -r id || return
  ((status == 0)) || tail -c 65536 <&8 >"$jobs/$id.tail"
  : >"$jobs/$id.drained"
  echo >&9
}

# Prints the output's size, then up to $3 bytes from offset $2, then its last $3 bytes.
tsugi_read_output() {
  local job=$tsugi_dir/jobs/$1 end size
  size=$(wc -c <"$job.out") || size=0
  echo $((size))
  end=$job.out
  [[ -s $job.tail ]] && end=$job.tail
  if ((size - $2 <= 2 * $3)); then
    tail -c "+$(($2 + 1))" "$job.out" | head -c $((size - $2))
  else
    tail -c "+$(($2 + 1))" "$job.out" | head -c "$3"
    tail -c "$3" "$end"
  fi
  return 0
}
