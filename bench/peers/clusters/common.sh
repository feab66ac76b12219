# shellcheck shell=bash
# The command line of every cluster script. All commands need root.
#   install              installs the peer
#   installed            succeeds if there is nothing to install
#   start DIR [SLOTS]    starts it; on a live DIR, restarts only the daemons that died
#   env DIR              prints the environment that clients need
#   stop DIR             kills the daemons and their jobs
# A cluster has a network namespace of its own with only loopback, so clients must join it:
#   eval "$(slurm.sh env DIR)"; $PEER_ENTER sinfo
# PEER_PROFILE=compare configures it as a real site would be, for tests/differential.
# Each script defines install_peer, peer_installed, start_peer and client_env, then calls main.

# shellcheck source-path=SCRIPTDIR source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

enter_flags=(-n -u)

apt_install() {
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y \
    --no-install-recommends "$@"
}

pid_of() { echo "$(<"$dir/$1.pid")"; }
# The marker in the environment tells our process from a later one with the same id.
alive() { [[ -s $dir/$1.pid ]] && grep -sqzxF "PEER_DIR=$dir" "/proc/$(pid_of "$1")/environ"; }
in_own_ns() { alive ns && [[ $(<"/proc/$(pid_of ns)/comm") == sleep ]]; }
enter() { nsenter -t "$(pid_of ns)" "${enter_flags[@]}" "$@"; }

spawn() {
  local name=$1
  shift
  alive "$name" && return
  PEER_DIR=$dir setsid "$@" </dev/null >>"$dir/$name.log" 2>&1 &
  echo $! >"$dir/$name.pid"
}
daemon() { spawn "$1" nsenter -t "$(pid_of ns)" "${enter_flags[@]}" "$@"; }

# Succeeds once nothing is left in the namespace but the process that holds it open.
sweep() {
  local holder pids
  holder=$(pid_of ns)
  mapfile -t pids < <(namespace_pids "$holder" | grep -vxF "$holder")
  ((${#pids[@]} > 0)) || return 0
  kill -KILL "${pids[@]}"
  return 1
}

# Jobs outlive their daemons, and a graceful shutdown is slow with a deep queue. Everything in
# the namespace belongs to the cluster, so killing all of it is both quick and complete.
stop_peer() {
  if in_own_ns; then await sweep; fi
  if alive ns; then kill -KILL "$(pid_of ns)"; fi
  rm -f "$dir"/*.pid
}

main() {
  local usage="usage: $0 install | installed | start DIR [SLOTS] | env DIR | stop DIR"
  case ${1:-} in
    install) install_peer; return ;;
    installed) peer_installed; return ;;
  esac
  (($# >= 2)) || die "$usage"
  dir=$(realpath -m "$2")
  eval "$(client_env)"
  case $1 in
    start)
      mkdir -p "$dir"
      start_peer "${3:-64}"
      ;;
    env)
      client_env
      printf 'export PEER_ENTER=%q\n' "nsenter -t $(pid_of ns) ${enter_flags[*]}"
      ;;
    stop) stop_peer ;;
    *) die "$usage" ;;
  esac
}
