# shellcheck shell=bash
# The command line of the peers that are not durable, which are measured only running jobs.
#   install                   installs the peer
#   measure DIR SLOTS JOBS    prints its figures as one JSON object
# Each script defines these, and then calls main:
#   install_peer
#   peer_name                 prints the name and version
#   run SLOTS JOBS            runs ./noop.sh that often, and prints the seconds that it took. It
#                             fails unless every job succeeds.
shopt -s inherit_errexit

# shellcheck source-path=SCRIPTDIR source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

median_run() { for _ in 1 2 3; do run "$@"; done | median; }

main() {
  local name all per_core
  if [[ ${1:-} == install ]]; then install_peer; return; fi
  [[ ${1:-} == measure && $# == 4 ]] || die "usage: $0 install | measure DIR SLOTS JOBS"
  name=$(peer_name)
  say "$name: running jobs"
  mkdir -p "$2"
  dir=$(mktemp -d "$2/runner.XXXX")
  trap 'rm -rf "$dir"' EXIT
  cd "$dir" || exit
  printf '%s\n' '#!/bin/sh' 'exit 0' >noop.sh
  chmod +x noop.sh
  all=$(median_run "$3" "$4")
  per_core=$(median_run "$(nproc)" "$4")
  printf '{"name":"%s","is_durable":false,"run_seconds":%s,"slot_per_core_run_seconds":%s}\n' \
    "$name" "$all" "$per_core"
}
