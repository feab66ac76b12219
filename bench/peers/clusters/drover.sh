#!/bin/bash
# Drover as a shared cluster, with PEER_NODES (default 1) nodes n1, n2, ... and with its defaults.
# DROVER_PROGRAMS names the folder of its programs. See common.sh for the commands.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

programs=$(realpath -m "${DROVER_PROGRAMS:-$(dirname "$0")/../../../build/bin}")

client_env() { printf 'export DROVER_DIR=%q PATH=%q:/usr/sbin:/usr/bin\n' "$dir/head" "$programs"; }
install_peer() { apt_install iproute2; }
peer_installed() { command -v ip >/dev/null; }
nodes_up() { (($(enter sinfo -h -N -t idle | wc -l) == ${PEER_NODES:-1})); }

start_peer() {
  local node
  [[ -x $programs/drover-server ]] || die "$programs has no programs; run scripts/build"
  spawn ns unshare -n -u sh -ec 'hostname localhost; ip link set lo up; exec sleep infinity'
  await in_own_ns
  enter drover server init --address 127.0.0.1 --name head --allow-root
  for node in $(seq -f n%g "${PEER_NODES:-1}"); do
    mkdir "$dir/$node"
    printf 'slots = %d\nmemory = "1T"\n' "$1" >"$dir/$node/host.toml"
    enter drover token | DROVER_DIR=$dir/$node enter drover join --name "$node" --allow-root -
  done
  await nodes_up
}

main "$@"
