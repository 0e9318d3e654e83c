# Tries each CORE:MASK a few times, and prints the core that was asked for beside the one that the work ran on.
# The answer is kept until the phone restarts, so that all results until then are from the same kinds of core.
folder=$1
shift
boot=$(cat /proc/sys/kernel/random/boot_id)
grep -qsx "boot $boot" "$folder/pins" && exec cat "$folder/pins"
answer=$(
  echo "boot $boot"
  for _ in 1 2 3; do
    sleep 0.1 # Lets the phone park the cores that it parks when idle.
    for core; do
      echo "${core%:*} $(taskset "${core#*:}" cut -d ' ' -f 39 /proc/self/stat 2>/dev/null)"
    done
  done
)
echo "$answer"
{ mkdir -p "$folder" && echo "$answer" >"$folder/pins.$$" && mv "$folder/pins.$$" "$folder/pins"; } 2>/dev/null
true
