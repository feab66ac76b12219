#!/bin/bash
# xargs -P, which starts processes and records nothing. See common.sh for the commands.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

install_peer() { command -v xargs; }
peer_name() { echo "xargs -P"; }

run() {
  seq "$2" >numbers
  start_clock
  xargs -P "$1" -n 1 "$PWD/noop.sh" <numbers >/dev/null
  read_clock
  seconds "$elapsed"
  echo
}

main "$@"
