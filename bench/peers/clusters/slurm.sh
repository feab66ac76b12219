#!/bin/bash
# Slurm, in one of two setups. See common.sh for the commands.
#   By default, one node that is tuned for short jobs, for the benchmarks, or PEER_NODES of them.
#   With PEER_PROFILE=compare at the first start, a site for tests/differential. It has Slurm's
#   database, and PEER_NODES (default 1) nodes n1, n2, ... Each has SLOTS cores, 16000 MB and two
#   GPUs of the type a100, which are only described. n1 has the features fast and big, and the
#   others have slow. The partitions are batch, the default, and short, which allows an hour.
#   PEER_SITE replaces those nodes and partitions. It holds lines of slurm.conf, with one node to a
#   line, no addresses, and two GPUs or none.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

client_env() { printf 'export SLURM_CONF=%q\n' "$dir/slurm.conf"; }
nodes_up() { ! enter sinfo -h -o %t | grep -qvxE 'idle|mix|alloc' && enter sinfo -h | grep -q .; }
has_database() { [[ -e $dir/slurmdbd.conf ]]; }

common_settings() {
  cat <<CONF
ClusterName=bench
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmctldPidFile=$dir/slurmctld.own-pid
MailProg=/bin/true
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
MessageTimeout=60
SlurmctldDebug=error
SlurmdDebug=error
SlurmdParameters=config_overrides
ReturnToService=2
CONF
}

configure_for_benchmarks() {
  local nodes="NodeName=localhost CPUs=$1"
  if [[ -n ${PEER_NODES:-} ]]; then nodes=$(seq -f "NodeName=n%g CPUs=$1" "$PEER_NODES"); fi
  # Follows SchedMD's high-throughput guide, except its sample batch_sched_delay=20,
  # which caps a small node at SLOTS jobs every 20 seconds.
  cat >"$SLURM_CONF" <<CONF
$(common_settings)
SlurmdSpoolDir=$dir/spool/%n
SlurmdPidFile=$dir/slurmd-%n.own-pid
ProctrackType=proctrack/pgid
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/none
# One unsynced line per job: the proof that it ran.
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/completions
PriorityType=priority/basic
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0
SelectTypeParameters=CR_CPU
MaxJobCount=500000
MaxArraySize=200001
MinJobAge=2
$(place_nodes <<<"$nodes")
PartitionName=batch Nodes=ALL Default=YES State=UP
CONF
}

usual_site() {
  local i features=fast,big
  for ((i = 1; i <= ${PEER_NODES:-1}; ++i)); do
    echo "NodeName=n$i CPUs=$1 RealMemory=16000 TmpDisk=10000 Gres=gpu:a100:2 Features=$features"
    features=slow
  done
  echo "PartitionName=batch Nodes=ALL Default=YES"
  echo "PartitionName=short Nodes=ALL MaxTime=60"
}

# Copies lines of slurm.conf, giving each node a port, a folder, and its line of gres.conf.
place_nodes() {
  local line node port=17000
  while read -r line; do
    if [[ $line =~ ^NodeName=([^ ]+) ]]; then
      node=${BASH_REMATCH[1]}
      mkdir "$dir/spool/$node"
      line+=" NodeAddr=127.0.0.1 Port=$((++port))"
    fi
    if [[ $line =~ Gres=gpu:(([^ :]+):)?2 ]]; then
      echo "NodeName=$node Name=gpu ${BASH_REMATCH[2]:+Type=${BASH_REMATCH[2]}}" \
        "File=$dir/gpu[0-1] Flags=nvidia_gpu_env" >>"$dir/gres.conf"
    fi
    echo "$line"
  done
}

configure_for_comparison() {
  cat >"$SLURM_CONF" <<CONF
$(common_settings)
SlurmdSpoolDir=$dir/spool/%n
SlurmdPidFile=$dir/slurmd-%n.own-pid
ProctrackType=proctrack/linuxproc
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
AccountingStoragePass=$dir/munge.sock
AccountingStorageTRES=gres/gpu
AccountingStoreFlags=job_comment,job_script
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
PriorityType=priority/basic
SchedulerType=sched/backfill
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SelectTypeParameters=CR_CPU_Memory
# Otherwise a job that asks for no memory takes all of its node's.
DefMemPerCPU=100
GresTypes=gpu
KillWait=5
DependencyParameters=kill_invalid_depend
$(place_nodes <<<"${PEER_SITE:-$(usual_site "$1")}")
CONF
  # Slurm wants a device file for each GPU, and takes its number from the end of the name.
  mknod "$dir/gpu0" c 1 3
  mknod "$dir/gpu1" c 1 5
  install -m 600 /dev/stdin "$dir/slurmdbd.conf" <<CONF
AuthInfo=socket=$dir/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile=$dir/slurmdbd.own-pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
CONF
}

# The database can be reached only from the cluster's namespace, so it checks no passwords.
start_database() {
  local options=(--no-defaults --user=root --datadir="$dir/database" --innodb-log-file-size=8M
    --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --debug-no-sync)
  # Slurm's associations need stored procedures, and those need the system's tables.
  [[ -d $dir/database ]] || enter mariadb-install-db "${options[@]}" &>"$dir/install-db.log"
  daemon mariadbd "${options[@]}" --skip-grant-tables --socket="$dir/mariadb.sock" \
    --bind-address=127.0.0.1
  await enter bash -c ': </dev/tcp/127.0.0.1/3306'
  daemon slurmdbd -D
  await enter sacctmgr -n list cluster
}

install_peer() {
  apt_install slurmctld slurmd slurm-client libslurm-dev munge iproute2 g++
  if [[ ${PEER_PROFILE:-} == compare ]]; then
    apt_install slurmdbd mariadb-server-core mariadb-client-core
  fi
}

peer_installed() {
  [[ -x /usr/sbin/slurmctld && -x /usr/sbin/slurmd ]] &&
    [[ ${PEER_PROFILE:-} != compare || (-x /usr/sbin/slurmdbd && -x /usr/sbin/mariadbd) ]]
}

start_peer() {
  local node
  if [[ ! -e $SLURM_CONF ]]; then
    mkdir -p "$dir"/{state,spool}
    mungekey --create --keyfile "$dir/munge.key"
    case ${PEER_PROFILE:-} in
      '') configure_for_benchmarks "$1" ;;
      compare) configure_for_comparison "$1" ;;
      *) die "PEER_PROFILE must be compare, or unset" ;;
    esac
  fi
  # Slurm resolves with AI_ADDRCONFIG, which fails when 127.0.0.1 is the only address.
  spawn ns unshare -n -u sh -ec \
    'hostname localhost; ip link set lo up; ip addr add 127.0.0.2/8 dev lo; exec sleep infinity'
  await in_own_ns
  # --force: munged otherwise refuses a DIR below a world-writable or private directory.
  daemon munged -F --force --num-threads 10 --socket "$dir/munge.sock" \
    --key-file "$dir/munge.key" --pid-file "$dir/munged.own-pid" --seed-file "$dir/munge.seed"
  await munge -n --socket "$dir/munge.sock"
  if has_database; then start_database; fi
  daemon slurmctld -D
  await enter sinfo # A node that starts before its controller may never register.
  for node in "$dir"/spool/*; do
    spawn "slurmd-${node##*/}" nsenter -t "$(pid_of ns)" "${enter_flags[@]}" \
      slurmd -D -N "${node##*/}"
  done
  await nodes_up
}

main "$@"
