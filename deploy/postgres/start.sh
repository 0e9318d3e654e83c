set -eu

if [ -n "${MKB_TLS-}" ]; then
  install -m 600 /run/secrets/tls.key /tmp/tls.key # PostgreSQL takes only a key that is its own.
  set -- -c ssl=on -c ssl_min_protocol_version=TLSv1.3 -c ssl_cert_file=/run/secrets/tls.crt -c ssl_key_file=/tmp/tls.key
fi
exec docker-entrypoint.sh postgres -c hba_file=/etc/mkb/pg_hba.conf -c listen_addresses=0.0.0.0 -c max_connections=400 "$@"
