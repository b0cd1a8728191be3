# shellcheck shell=bash disable=SC2154
# A proxy for a host command. It writes the call to a file, notifies the supervisor through a FIFO, and waits for the
# reply. The supervisor prepends assignments of directory, name, input_flag and PATH.
call=$directory/jobs/call-$$-$RANDOM
mkfifo "$call.notify" && exec 3<>"$call.notify" || exit
{
  printf '%s\0' $(($# + 2)) "$name" "$PWD" "$@"
  # /dev/null means absent input, as distinct from empty input.
  if [[ $input_flag && ! -c /dev/stdin && " $* " != *" $input_flag "* ]]; then printf + && cat; fi
} >"$call" || exit
until [[ -s $call.code ]]; do
  # The supervisor may have missed a notification at the end of a poll.
  echo "${call##*/}" >"$directory/notify" || exit
  read -r -t 1 -u 3
done
read -r code <"$call.code"
cat "$call.out"
rm -f "$call" "$call".*
exit "$code"
