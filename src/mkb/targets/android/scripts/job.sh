# Runs the supervisor for at most $2 seconds, with a sign of life every $3, and leaves nothing behind.
cd "$1/job" || exit
sha256sum -c sums >/dev/null || exit
setprop security.perf_harden 0 2>/dev/null # Lets the shell's user count cycles, until the phone restarts.

# The plan foretells the inputs, so the kernel must not find it. The workers die with the supervisor.
timeout -s KILL "$2" sh -c 'echo $$ >pid; exec <plan; rm plan sums; exec ../kept/supervisor' &
job=$!
(
  trap '' HUP PIPE
  while sleep "$3" 2>/dev/null && echo >&2; do :; done
  kill -9 "$(cat pid)" # Nobody is listening any more.
  rm -f kernel.so
) </dev/null >/dev/null &
pulse=$!
wait $job
status=$?
kill -9 $pulse # mksh would act on any other signal only after the sleep.
cd .. && rm -rf job
exit $status
