# shellcheck shell=bash
# The measurements. `measure` runs this inside the peer's namespace, in the cluster's folder, so
# that no figure includes the cost of entering it.
#
# An adapter defines:
#   controller, daemons        process names
#   completion_log, success    a file that gains a line matching `success` per job that exits 0
#   settle_seconds             how long the peer takes to go idle after a job
#   peer_name                  prints the name and version
#   prepare                    builds what queue_jobs needs
#   submit SCRIPT [COUNT]      submits one job, or an array, and prints its id
#   queue_jobs SCRIPT COUNT    queues separate jobs, in 100 shapes, by the fastest path
#   list_jobs                  prints the ordinary listing
#   count_jobs                 counts the jobs in a listing on stdin
#   start_controller           starts the controller again after a crash
#   answers ID                 succeeds if the controller reports that job's status
#   cancel ID
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$0")
# shellcheck source-path=SCRIPTDIR source=lib.sh
source "$here/lib.sh"

peer=$1 slots=$2 jobs=$3 depth=$4 samples=$5 commands=$6
# shellcheck source-path=SCRIPTDIR source=adapters/slurm.sh
source "$here/adapters/$peer.sh"

figures=()
record() {
  figures+=("\"$1\":$2")
  say "$peer: $1 $2"
}

write_script() {
  printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
  chmod +x "$1"
}

# Opens a new FIFO on `fifo`. Opening it for writing too keeps either end from blocking in open.
open_fifo() {
  mkfifo "$1"
  exec {fifo}<>"$1"
}
await_job_start() { read -r -t "$patience" -u "$fifo" || die "timed out waiting for $1 to start"; }

# Of several matches, the others are short-lived forks of the controller.
controller_pid() {
  local pid
  for pid in $(pids_named "$controller"); do
    awk '{print $22, $1}' "/proc/$pid/stat"
  done | sort -n | awk 'NR == 1 {print $2} END {exit NR == 0}' || die "$controller is not running"
}

# A killed process keeps its ports and locks until its last thread has gone.
exited() {
  [[ ! -e /proc/$1 ]] || (($(grep -cE '^(State:\sZ|Threads:\s1$)' "/proc/$1/status") == 2))
}

queue_holds() {
  local count
  count=$(list_jobs | count_jobs) && ((count == $1))
}

measure_run() {
  local log count
  write_script noop.sh 'exit 0'
  touch "$completion_log"
  start_clock
  submit "$PWD/noop.sh" "$jobs" >/dev/null
  # Following the log takes no CPU from the peer, as polling its queue would.
  exec {log}< <(exec timeout "$patience" tail -n +1 -f "$completion_log")
  count=$(grep -cE -m "$jobs" "$success" <&"$log") || true
  read_clock
  exec {log}<&-
  ((count == jobs)) || die "only $count of $jobs jobs succeeded"
  record run_seconds "$(seconds "$elapsed")"
}

measure_latency() {
  local i client times=()
  open_fifo ping.fifo
  write_script ping.sh "echo > $PWD/ping.fifo"
  for ((i = 0; i < samples; i++)); do
    await queue_holds 0
    # The peers act on one-second timers; a fixed pause would always hit the same phase.
    sleep "$(seconds $((1000000 * settle_seconds + 1000000 * i / samples)))"
    start_clock
    # The job may start before the command returns.
    submit "$PWD/ping.sh" >/dev/null &
    client=$!
    await_job_start "a job"
    read_clock
    wait "$client"
    times+=("$(seconds "$elapsed")")
  done
  record latency_seconds "[$(IFS=,; echo "${times[*]}")]"
}

# Prints "FILE:NANOSECONDS ..." for each thread of the daemons. A thread may exit meanwhile.
thread_times() {
  local pid
  for pid in $(pids_named "$daemons"); do grep -sH . "/proc/$pid"/task/*/schedstat || true; done
}

measure_idle() {
  await queue_holds 0
  sleep 2
  thread_times >cpu.before
  [[ -s cpu.before ]] || die "cannot read the daemons' CPU time"
  start_clock
  sleep 10
  read_clock
  thread_times >cpu.after
  record idle_core_share "$(awk -F '[: ]' -v elapsed="$elapsed" '
    NR == FNR {before[$1] = $2; next}
    {used += $2 - before[$1]}
    END {printf "%.8f", used / 1000 / elapsed}' cpu.before cpu.after)"
}

fill_slots() {
  local i
  open_fifo blocker.fifo
  write_script blocker.sh "echo > $PWD/blocker.fifo" 'exec sleep 3600'
  blockers=$(submit "$PWD/blocker.sh" "$slots")
  for ((i = 0; i < slots; i++)); do await_job_start "the blockers"; done
}

measure_commands() {
  local i id
  start_clock
  for ((i = 0; i < commands; i++)); do submit "$PWD/blocker.sh"; done >ids
  read_clock
  record commands_seconds "$(seconds "$elapsed")"
  while read -r id; do cancel "$id"; done <ids
  await queue_holds "$slots"
}

measure_queue() {
  open_fifo queued.fifo
  write_script queued.sh "echo > $PWD/queued.fifo" 'exec sleep 3600'
  start_clock
  queue_jobs "$PWD/queued.sh" "$depth"
  read_clock
  record queue_seconds "$(seconds "$elapsed")"
}

# Comes before any listing, whose buffers would count against the controller.
measure_memory() {
  local pid
  pid=$(controller_pid)
  record resident_bytes $(($(awk '/^VmRSS:/ {print $2}' "/proc/$pid/status") * 1024))
}

measure_list() {
  local count times=()
  while ((${#times[@]} < 3)); do
    start_clock
    list_jobs >listing
    read_clock
    count=$(count_jobs <listing)
    ((count == depth + slots)) || die "$count jobs are listed, not $depth and $slots blockers"
    times+=("$elapsed")
  done
  record list_seconds "$(seconds "$(printf '%s\n' "${times[@]}" | median)")"
}

measure_restart() {
  local pid answered
  # Slurm saves its queue only every five seconds.
  sleep 8
  if read -r -t 0 -u "$fifo"; then die "a queued job started before the restart"; fi
  pid=$(controller_pid)
  start_clock
  kill -KILL "$pid"
  await exited "$pid"
  start_controller
  await answers "$blockers"
  read_clock
  answered=$elapsed
  cancel "$blockers"
  await_job_start "a queued job"
  read_clock
  record restart_answer_seconds "$(seconds "$answered")"
  record restart_seconds "$(seconds "$elapsed")"
  # A restart that lost jobs does not count.
  await queue_holds "$depth"
}

prepare
name=$(peer_name)
record name "\"$name\""
measure_run
measure_latency
measure_idle
fill_slots
measure_commands
measure_queue
measure_memory
measure_list
measure_restart
(IFS=,; echo "{${figures[*]}}")
