# The settings go through standard input, where no other process can see the passwords.
set -eu

tls=""
[ -z "${MKB_TLS-}" ] || tls="tls-port 6380
tls-cert-file /run/secrets/tls.crt
tls-key-file /run/secrets/tls.key
tls-protocols TLSv1.3
tls-auth-clients no"

exec redis-server - <<EOF
bind 0.0.0.0
port 6379
$tls

# It only tells workers to look at the database, so there is nothing to keep.
save ""
maxmemory 64mb
maxmemory-policy allkeys-lru

user default off
user mkb on >$MKB_BROKER_PASSWORD ~* &* +@all -@dangerous
# A device worker listens, and can send nothing to any other worker.
user mkb_device on >$MKB_DEVICE_BROKER_PASSWORD &/0.mkb.device/device ~_kombu.binding*.mkb.device ~bcast.* \
+ping +multi +exec +psubscribe +punsubscribe +sadd +srem +smembers +llen +exists +del
EOF
