#!/bin/bash
# TaskVine, with a manager and one worker. See common.sh for the commands.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$here/common.sh"

prefix=${PEER_PREFIX:-/opt/peers}/taskvine

install_peer() {
  command -v micromamba >/dev/null || die "install micromamba, then try again"
  [[ -x $prefix/bin/vine_worker ]] || micromamba create --quiet --yes --prefix "$prefix" \
    --override-channels --channel conda-forge ndcctools
}

peer_name() {
  [[ -x $prefix/bin/vine_worker ]] || die "run 'bench/peers/measure taskvine install' first"
  "$prefix/bin/vine_worker" --version | awk 'NR == 1 {print "TaskVine", $3}'
}

# The manager listens on every address, and may report to a public catalogue, so it gets a network
# with only loopback. The namespace of processes ends the worker with it.
run() {
  # shellcheck disable=SC2016 # The inner shell expands its own arguments.
  unshare --net --pid --mount-proc --kill-child sh -ec 'ip link set lo up; "$@"; exit' - \
    "$prefix/bin/python3" "$here/run_taskvine.py" "$prefix/bin/vine_worker" "$1" "$2"
}

main "$@"
