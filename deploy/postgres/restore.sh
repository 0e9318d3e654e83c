# Puts the backup on standard input in the database's place, but only once all of it has loaded.
set -eu

replaced=mkb_until_$(date -u +%Y%m%d_%H%M%S)
dropdb --if-exists mkb_restoring 2>/dev/null
createdb --owner mkb mkb_restoring
pg_restore --dbname mkb_restoring --no-owner --role mkb --single-transaction

# Phone hosts would connect again at once, and a database that is in use cannot be renamed.
sql() { psql --quiet --output /dev/null --command "$1"; }
trap 'sql "ALTER DATABASE mkb ALLOW_CONNECTIONS true"' EXIT
sql "ALTER DATABASE mkb ALLOW_CONNECTIONS false"
sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'mkb'"
sql "ALTER DATABASE mkb RENAME TO $replaced; ALTER DATABASE mkb_restoring RENAME TO mkb;
  ALTER DATABASE $replaced ALLOW_CONNECTIONS true"
echo "Restored. The database that this replaced is kept as $replaced"
