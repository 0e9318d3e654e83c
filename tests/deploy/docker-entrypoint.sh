#!/bin/sh
# What the postgres image's entry point is documented to do.
set -eu

set -- "$@" -k "$PGHOST" --fsync=off
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" >"$TMPDIR/password"
  initdb --username postgres --pwfile "$TMPDIR/password" --encoding UTF8 --no-locale --no-sync
  "$@" -c listen_addresses= &
  until pg_isready; do sleep 0.1; done
  psql --set ON_ERROR_STOP=on --file "$INIT_SQL"
  kill $! && wait
fi
exec "$@"
