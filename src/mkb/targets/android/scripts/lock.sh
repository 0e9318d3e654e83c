# Holds a lock until standard input closes. It is on standard output, since mksh passes no higher descriptor on.
# The file names the lock's holder, which is $2 if we get it.
mkdir -p "$1" && {
  if flock -n 1; then
    : >"$1/lock"
    echo "$2" 2>/dev/null
    echo ours >&2
    cat
  else
    echo "busy$(cat "$1/lock")" >&2
  fi
} >>"$1/lock"
