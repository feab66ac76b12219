#!/bin/bash
# One-node personal HTCondor pool, tuned for short jobs. See common.sh for the commands.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

# Debian 12 has no HTCondor and conda-forge's has no daemons, hence a small Debian 13 tree.
prefix=${PEER_PREFIX:-/opt/peers}/htcondor
uid=54321
# Clients run in DIR, on that tree's /usr, as an ordinary user: HTCondor refuses root's jobs.
enter_flags+=(-m -w -S "$uid" -G "$uid")

client_env() { printf 'export CONDOR_CONFIG=%q\n' "$dir/condor_config"; }
node_up() { (($(enter condor_status -af Cpus | awk '{ sum += $1 } END { print sum + 0 }') >= $1)); }

# A site divides one slot as its jobs ask, keeps a history, and transfers URLs.
configure_like_a_site() {
  cat >>"$CONDOR_CONFIG" <<CONF
NUM_SLOTS = 1
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1 = 100%
SLOT_TYPE_1_PARTITIONABLE = true
MEMORY = 8192
HISTORY = $dir/spool/history
ENABLE_URL_TRANSFERS = true
NEGOTIATOR_INTERVAL = 1
SCHEDD_INTERVAL = 2
UPDATE_INTERVAL = 2
PERIODIC_EXPR_INTERVAL = 1
PERIODIC_EXPR_TIMESLICE = 0.5
SHADOW_QUEUE_UPDATE_INTERVAL = 2
MACHINE_RESOURCE_Widgets = 4
HasSite = true
Rack = 7
Cooling = "water"
STARTD_ATTRS = HasSite Rack Cooling
CONF
}

configure() {
  mkdir -p "$dir"/{log,spool,execute,lock,run}
  cat >"$CONDOR_CONFIG" <<CONF
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = $dir
LOCK = $dir/lock
RUN = $dir/run
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
USE_SHARED_PORT = false
MAIL = /bin/true
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = bench@*
ALLOW_DAEMON = bench@* condor@*
ALLOW_NEGOTIATOR = bench@* condor@*
ALLOW_ADMINISTRATOR = bench@*
# Static slots keep their claim from job to job, so the negotiator is off the hot path.
NUM_CPUS = $1
NUM_SLOTS = $1
NUM_SLOTS_TYPE_1 = $1
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
CLAIM_WORKLIFE = -1
NEGOTIATOR_CONSIDER_PREEMPTION = false
NEGOTIATOR_INTERVAL = 5
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
MAX_JOBS_PER_OWNER = 500000
MAX_JOBS_PER_SUBMISSION = 500000
MASTER_BACKOFF_CONSTANT = 1
MASTER_BACKOFF_CEILING = 1
# The shadow log is the proof that jobs ran, so it must not rotate.
MAX_SHADOW_LOG = 0
# Per-job and start-up work that the other peers do not do either.
HISTORY =
STARTD_HISTORY =
ENABLE_URL_TRANSFERS = false
MOUNT_UNDER_SCRATCH =
BASE_CGROUP =
DOCKER =
SINGULARITY =
RunBenchmarks = false
STARTD_DETECT_GPUS =
CONF
  [[ ${PEER_PROFILE:-} != compare ]] || configure_like_a_site
  chown -R $uid:$uid "$dir"
}

install_peer() {
  apt_install debootstrap iproute2
  [[ -x $prefix/usr/bin/apt-get ]] || unshare -m debootstrap --variant=minbase trixie "$prefix"
  # Keeps the package from starting a pool with its own configuration.
  install /dev/stdin "$prefix/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
  DEBIAN_FRONTEND=noninteractive chroot "$prefix" apt-get install -y --no-install-recommends condor
  chroot "$prefix" id bench &>/dev/null || chroot "$prefix" useradd -u $uid bench
}

peer_installed() { [[ -x $prefix/usr/sbin/condor_master ]] && grep -q ^bench: "$prefix/etc/passwd"; }

start_peer() {
  [[ -e $CONDOR_CONFIG ]] || configure "$1"
  # shellcheck disable=SC2016 # The inner shell expands its own arguments.
  spawn ns unshare -n -u -m sh -ec 'hostname localhost; ip link set lo up; cd "$2"
    mount --bind "$1/etc" /etc; mount --bind "$1/usr" /usr; exec sleep infinity' - "$prefix" "$dir"
  await in_own_ns
  enter test -r "$CONDOR_CONFIG" ||
    die "HTCondor runs as user $uid, who needs search permission on every folder above $dir"
  HOME=$dir daemon condor_master -f
  await node_up "$1"
  await enter condor_q -totals
}

main "$@"
