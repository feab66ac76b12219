# shellcheck shell=bash disable=SC2034 # workload.sh reads the variables.
controller=condor_schedd
daemons='condor_(master|procd|collecto.*|negotiat.*|schedd|startd)'
completion_log=log/ShadowLog
success='terminated: exited with status 0$'
# With a shorter pause, the next job often waits out a one-second rate limit.
settle_seconds=3

peer_name() { condor_version | awk 'NR == 1 {print "HTCondor", $2}'; }
prepare() { :; }

# Arguments after the count are further submit commands. Output goes to /dev/null by default.
submit() {
  condor_submit -terse /dev/null "executable=$1" should_transfer_files=no \
    transfer_executable=false request_memory=1 request_disk=1 "${@:3}" -queue "${2:-1}" |
    cut -d . -f 1
}

# The static slots have one core each, so the ten sizes are of memory instead of cores. They
# start at 2 MiB: 1 MiB gets different requirements, which the other jobs could not then share.
# shellcheck disable=SC2016 # $(...) and $INT(...) are HTCondor's macros.
queue_jobs() {
  submit "$1" "$2" 'size=2 * (1 + $(Process) % 10)' \
    'limit=600 * (1 + $(Process) / 10 % 10)' \
    'request_memory=$INT(size)' 'allowed_execute_duration=$INT(limit)' >/dev/null
}

list_jobs() { condor_q -nobatch; }
count_jobs() { awk '$1 ~ /^[0-9]+\.[0-9]+$/' | wc -l; }
# The master would restart it unasked, but only after a second's back-off.
# The master takes commands only from clients that authenticate.
start_controller() {
  _CONDOR_SEC_CLIENT_AUTHENTICATION=REQUIRED condor_on -daemon schedd >/dev/null
}
answers() { condor_q "$1.0"; }
cancel() { condor_rm "$1" >/dev/null; }
