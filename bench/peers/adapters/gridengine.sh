# shellcheck shell=bash disable=SC2034 # workload.sh reads the variables.
controller=sge_qmaster
daemons='sge_qmaster|sge_execd'
completion_log=default/common/accounting
# Fields 12 and 13 are `failed` and `exit_status`.
success='^([^:]*:){11}0:0:'
settle_seconds=1

peer_name() { qstat -help | awk 'NR == 1 {print "Grid Engine", $2}'; }

prepare() {
  local lib=$DRMAA_PREFIX/lib
  g++ -std=c++20 -O2 -o queue_jobs harness/adapters/queue_gridengine.cpp \
    -isystem "$DRMAA_PREFIX/include" -L "$lib" -Wl,-rpath,"$lib" -ldrmaa
}

# An array's id is printed as ID.FIRST-LAST:STEP.
submit() { qsub -terse -o /dev/null -e /dev/null ${2:+-t "1-$2"} "$1" | cut -d . -f 1; }
queue_jobs() { ./queue_jobs "$1" "$2"; }
list_jobs() { qstat; }
count_jobs() { tail -n +3 | wc -l; }
# sge_execd tries to reconnect only every 30 seconds, and no job can start until it has.
start_controller() { SGE_ND=1 setsid -f sge_qmaster >>sge_qmaster.log 2>&1; }
answers() { listening "$SGE_QMASTER_PORT" && qstat -j "$1"; }
cancel() { qdel "$1" >/dev/null; }
