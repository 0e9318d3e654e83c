# What Android has and Linux lacks, for the shell of a stand-in phone. Its state is in files under $PHONE.
getprop() { cat "$PHONE/properties"; }
setprop() { :; }
dumpsys() { cat "$PHONE/$1"; }

# /proc/stat, which gains a hundred ticks at each look.
head() {
  read -r busy <"$PHONE/busy"
  looks=$((${looks:-0} + 1))
  echo "cpu  $((looks * busy)) 0 0 $((looks * (100 - busy))) 0 0 0 0 0 0"
}

# So no time has to pass between the first look and the second.
sleep() { [ "${looks:-0}" = 1 ] || command sleep "$@"; }

# An arm64 program is stored beside a script that starts it under qemu.
sha256sum() {
  if [ "$1" = -c ]; then
    command sha256sum "$@"
  else
    command sha256sum "$@" | sed 's/\.arm64$//'
  fi
}
