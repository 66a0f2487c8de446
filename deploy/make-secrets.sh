#!/usr/bin/env bash
# Makes the certificates, passwords and token that the files beside it name, in the folder secrets/.
# What is sound is kept: run it again to add a tool, to replace a file that you have deleted, or to renew.
set -euo pipefail

if (($# < 2)); then
    echo "usage: $0 BROKER_HOST TOOL..." >&2
    exit 2
fi
host=$1
shift
for name in "$host" "$@"; do
    if [[ ! $name =~ ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$ ]]; then
        echo "error: '$name' must be 1 to 64 letters, digits, '_', '.' or '-'" >&2
        exit 2
    fi
done

# The folder keeps other users out. Its files are readable, because each container has a user of its own.
cd "$(dirname "$0")"
install -d -m 700 secrets secrets/tools secrets/agents
cd secrets
umask 022

certify() { # NAME SUBJECT DAYS OPTION...
    [[ -f $1.crt ]] || openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -keyout "$1.key" -out "$1.crt" -subj "/CN=$2" -days "$3" "${@:4}"
}
secret() { [[ -s $1 ]] || openssl rand -hex 24 >"$1"; }

[[ $host =~ ^[0-9.]+$ ]] && kind=IP check=-verify_ip || kind=DNS check=-verify_hostname
certify ca "fabinspect authority" 3650 -addext keyUsage=critical,keyCertSign
# Of another host or authority, or near its end. Without ca.key the certificates are the fab's own.
soon=$(($(date +%s) + 90 * 24 * 3600))
if [[ -f ca.key ]] && ! openssl verify -CAfile ca.crt "$check" "$host" -attime "$soon" broker.crt &>/dev/null; then
    rm -f broker.crt
    echo "Making the broker's certificate, for the host $host."
fi
certify broker "$host" 825 -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=$kind:$host,DNS:mosquitto,DNS:localhost,IP:127.0.0.1"
chmod 644 broker.key

secret http-token
secret grafana-password
secret agents/agent
for tool in "$@"; do secret "tools/$tool"; done

# Hashed from a file, so that no password shows in the list of processes.
for group in tools agents; do
    for login in "$group"/*; do echo "${login#*/}:$(<"$login")"; done >"$group.passwd"
    mosquitto_passwd -U "$group.passwd"
done
echo "Each tool needs $PWD/ca.crt and its own file from $PWD/tools."
