#!/bin/bash
# One-node Son of Grid Engine, tuned for short jobs. See common.sh for the commands.
# With PEER_PROFILE=compare it is set up like a site's instead, with login shells and several queues.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

# Unpacked, not installed: the packages would put their own qsub and qstat on everyone's
# PATH, behind a slow shell wrapper, and pull in a mail server.
prefix=${PEER_PREFIX:-/opt/peers}/gridengine
bin=$prefix/usr/lib/gridengine
share=$prefix/usr/share/gridengine

# Jobs start in root's home and read its profile, so a comparison mounts an empty folder there.
if [[ ${PEER_PROFILE:-} == compare ]]; then enter_flags+=(-m); fi

client_env() {
  echo 'export SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445'
  printf 'export SGE_ROOT=%q PATH=%q\n' "$dir" "$bin:$PATH"
  printf 'export DRMAA_PREFIX=%q\n' "$prefix/usr/lib/gridengine-drmaa"
}
node_up() { [[ $(enter qhost -h localhost | awk '$1 == "localhost" {print $7}') == [0-9]* ]]; }
# Reads "key value" lines on stdin and overrides them in the configuration file $1.
override() { awk 'NR == FNR {new[$1] = $0; next} {print ($1 in new) ? new[$1] : $0}' - "$1"; }

make_cell() {
  local -x LD_LIBRARY_PATH=$bin
  mkdir -p "$dir"/{default/common,spooldb,qmaster/job_scripts,execd,lib,bin,tmp}
  ln -s "$bin" "$dir/lib/lx-amd64"
  ln -s "$bin" "$dir/bin/lx-amd64"
  echo localhost >"$dir/default/common/act_qmaster"
  override "$share/default-bootstrap" >"$dir/default/common/bootstrap" <<CONF
admin_user none
spooling_params $dir/spooldb
binary_path $dir/bin
qmaster_spool_dir $dir/qmaster
CONF
  # Accounting adds one unsynced line per job: the proof that it ran.
  override "$share/default-configuration" >"$dir/global" <<CONF
execd_spool_dir $dir/execd
mailer /bin/true
administrator_mail none
login_shells none
min_uid 0
min_gid 0
gid_range 60000-64000
max_aj_tasks 0
reporting_params accounting=true reporting=false accounting_flush_time=00:00:00
CONF
  enter spoolinit berkeleydb libspoolb "$dir/spooldb" init
  enter spooldefaults.bin configuration "$dir/global"
  enter spooldefaults.bin complexes "$share/util/resources/centry"
  enter spooldefaults.bin usersets "$share/util/resources/usersets"
  enter spooldefaults.bin managers root
}

make_queue() {
  override "$share/util/install_modules/inst_schedd_max.conf" >"$dir/sched" <<CONF
schedule_interval 0:0:15
flush_submit_sec 1
flush_finish_sec 1
CONF
  enter qconf -Msconf "$dir/sched"
  enter qconf -as localhost
  # A job can ask for several cores only through a parallel environment.
  cat >"$dir/smp" <<CONF
pe_name smp
slots $1
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule \$pe_slots
control_slaves FALSE
job_is_first_task TRUE
urgency_slots min
accounting_summary FALSE
qsort_args NONE
CONF
  enter qconf -Ap "$dir/smp"
  # The default load threshold would close the queue once the slots outnumber the cores.
  override <(enter qconf -sq) >"$dir/queue" <<CONF
qname batch
hostlist localhost
slots $1
load_thresholds NONE
pe_list smp
tmpdir $dir/tmp
shell /bin/sh
CONF
  enter qconf -Aq "$dir/queue"
}

# Gives the cluster what the differential suite's scripts ask for.
make_site() {
  override "$dir/global" >"$dir/site/global" <<CONF
login_shells bash,sh,ksh,csh,tcsh
execd_params INHERIT_ENV=false
CONF
  enter qconf -Mconf "$dir/site/global"
  override "$dir/smp" >"$dir/site/mpi" <<'CONF'
pe_name mpi
allocation_rule $fill_up
CONF
  enter qconf -Ap "$dir/site/mpi"
  printf '%s\n' 'name lab' 'oticket 0' 'fshare 0' 'acl NONE' 'xacl NONE' >"$dir/site/project"
  enter qconf -Aprj "$dir/site/project"
  enter qconf -mattr queue pe_list smp,mpi batch
  enter qconf -mattr queue shell /bin/bash batch
  override <(enter qconf -sq batch) >"$dir/site/long" <<CONF
qname long
seq_no 1
CONF
  enter qconf -Aq "$dir/site/long"
  # Many sites have the #! line choose the interpreter.
  override "$dir/site/long" >"$dir/site/unix" <<CONF
qname unix
seq_no 2
shell_start_mode unix_behavior
CONF
  enter qconf -Aq "$dir/site/unix"
  override "$dir/sched" >"$dir/site/sched" <<CONF
schedule_interval 0:0:1
queue_sort_method seqno
CONF
  enter qconf -Msconf "$dir/site/sched"
}

peer_installed() { [[ -x $bin/sge_qmaster && -e /usr/lib/gridengine && -x /bin/tcsh ]]; }

install_peer() {
  apt_install libjemalloc2 libmunge2 libhwloc15 libdb5.3 libtirpc3 iproute2 g++ tcsh
  mkdir -p "$prefix/debs"
  cd "$prefix/debs"
  apt-get download gridengine-{common,client,master,exec,drmaa1.0,drmaa-dev}
  for deb in *.deb; do dpkg -x "$deb" "$prefix"; done
  # Debian's build looks for its spooling library at this fixed path.
  [[ -e /usr/lib/gridengine ]] || ln -sfn "$bin" /usr/lib/gridengine
}

start_peer() {
  # Grid Engine cannot bind to one address, and needs the host name to match its reverse lookup.
  spawn ns unshare "${enter_flags[@]}" sh -ec 'hostname localhost; ip link set lo up; exec sleep infinity'
  await in_own_ns
  [[ -e $dir/global ]] || make_cell >>"$dir/setup.log"
  SGE_ND=1 daemon sge_qmaster
  await enter qconf -sh
  [[ -e $dir/queue ]] || make_queue "$1" &>>"$dir/setup.log"
  if [[ ${PEER_PROFILE:-} == compare && ! -d $dir/site ]]; then
    mkdir -p "$dir/site/home"
    enter mount --bind "$dir/site/home" ~root
    make_site &>>"$dir/setup.log"
  fi
  SGE_ND=1 daemon sge_execd
  await node_up
}

main "$@"
