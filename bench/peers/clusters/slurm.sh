#!/bin/bash
# One-node Slurm, tuned for short jobs. See common.sh for the commands.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

client_env() { printf 'export SLURM_CONF=%q\n' "$dir/slurm.conf"; }
node_up() { enter sinfo -h -o %t | grep -qxE 'idle|mix|alloc'; }

configure() {
  mkdir -p "$dir"/{state,spool}
  mungekey --create --keyfile "$dir/munge.key"
  # Follows SchedMD's high-throughput guide, except its sample batch_sched_delay=20,
  # which caps a small node at SLOTS jobs every 20 seconds.
  cat >"$SLURM_CONF" <<CONF
ClusterName=bench
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.own-pid
SlurmdPidFile=$dir/slurmd.own-pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/none
# One unsynced line per job: the proof that it ran.
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/completions
PriorityType=priority/basic
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MaxJobCount=500000
MaxArraySize=200001
MinJobAge=2
MessageTimeout=60
SlurmctldDebug=error
SlurmdDebug=error
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$1
PartitionName=batch Nodes=localhost Default=YES State=UP
CONF
}

install_peer() { apt_install slurmctld slurmd slurm-client libslurm-dev munge iproute2 g++; }

start_peer() {
  [[ -e $SLURM_CONF ]] || configure "$1"
  # Slurm resolves with AI_ADDRCONFIG, which fails when 127.0.0.1 is the only address.
  spawn ns unshare -n -u sh -ec \
    'hostname localhost; ip link set lo up; ip addr add 127.0.0.2/8 dev lo; exec sleep infinity'
  await in_own_ns
  # --force: munged otherwise refuses a DIR below a world-writable or private directory.
  daemon munged -F --force --num-threads 10 --socket "$dir/munge.sock" \
    --key-file "$dir/munge.key" --pid-file "$dir/munged.own-pid" --seed-file "$dir/munge.seed"
  await munge -n --socket "$dir/munge.sock"
  daemon slurmctld -D
  daemon slurmd -D -N localhost
  await node_up
}

main "$@"
