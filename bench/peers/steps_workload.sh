# shellcheck shell=bash disable=SC2016 # The jobs expand their own variables.
# The measurements of `measure-steps`, which runs this inside a cluster's namespace and folder. It
# uses only Slurm's commands. A figure counts only if every task's output has arrived.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source-path=SCRIPTDIR source=lib.sh
source "$(dirname "$0")/lib.sh"

scheduler=$1 steps=$2 tasks=$3 samples=$4
readonly writers=4

# Prints a figure, given its name and a formula for awk.
report() {
  local value
  value=$(awk "BEGIN {printf \"%.3f\", $2}")
  printf '%s\t%s\n' "$1" "$value"
  say "$scheduler: $1: $value"
}

# time_job NAME LINES OPTIONS COMMANDS times the commands inside a job, so that the job's own start
# does not count. Their tasks must print that many different lines.
time_job() {
  printf '%s\n' '#!/bin/bash' 'started=${EPOCHREALTIME/./}' "$4" \
    'echo $((${EPOCHREALTIME/./} - started)) >elapsed' >job.sh
  rm -f lines elapsed
  # shellcheck disable=SC2086 # There are several options.
  timeout 1800 sbatch --wait -o lines -e errors $3 job.sh >/dev/null
  (($(sort -u lines | wc -l) == $2)) || die "$1: $(sort -u lines | wc -l) of $2 tasks spoke"
  report "$1 (s)" "$(<elapsed) / 1e6"
}

measure_steps() {
  local each='srun -N 1 -n 1 --exact /bin/echo $i' few=$((steps < 64 ? steps : 64))
  time_job "$steps background steps, with a core for each" "$steps" "-n $steps" \
    "for i in {1..$steps}; do $each & done; wait"
  time_job "$steps background steps, which share $few cores" "$steps" "-n $few" \
    "for i in {1..$steps}; do $each & done; wait"
  time_job "$samples steps, one after another" "$samples" "-n 1" \
    "for i in {1..$samples}; do $each; done"
  time_job "One step of $tasks tasks" "$tasks" "-N 2 -n $tasks" 'srun printenv SLURM_PROCID'
}

# The server's other work is to take a job, list it and cancel it. This prints the median time.
time_other_work() {
  local i id
  for ((i = 0; i < samples; i++)); do
    start_clock
    id=$(sbatch --parsable --hold -o /dev/null --wrap true)
    squeue -j "$id" >/dev/null
    scancel "$id"
    read_clock
    echo "$elapsed"
  done | median
}

server_ticks() {
  local pid
  for pid in $(pids_named 'drover-server|slurmctld'); do cat "/proc/$pid/stat"; done |
    awk '{ticks += $14 + $15} END {print ticks}'
}

# with_output NAME COMMAND times the other work while a job runs the command. In the command, the
# tasks of `./writer` print as fast as they can until the file `stop` appears.
with_output() {
  local job ticks other_work
  printf '%s\n' '#!/bin/bash' 'yes "$(printf %099d 0)" & touch "writing.$$"' \
    'until [[ -e stop ]]; do sleep 0.1; done; kill $!' >writer
  printf '%s\n' '#!/bin/bash' 'started=${EPOCHREALTIME/./}' "($2) | wc -c >bytes" \
    'echo $((${EPOCHREALTIME/./} - started)) >elapsed' >job.sh
  chmod +x writer
  rm -f stop writing.*
  timeout 1800 sbatch --wait -N 2 --ntasks-per-node $writers -o errors job.sh >/dev/null &
  job=$!
  await all_write
  ticks=$(server_ticks)
  start_clock
  other_work=$(time_other_work)
  read_clock
  ticks=$(($(server_ticks) - ticks))
  touch stop
  wait $job
  report "Submit, list and cancel, $1 (ms)" "$other_work / 1e3"
  report "The server's CPU, $1 (% of a core)" "$ticks / $(getconf CLK_TCK) * 1e8 / $elapsed"
  report "Output, $1 (MB/s)" "$(<bytes) / $(<elapsed)"
}
all_write() { (($(compgen -G 'writing.*' | wc -l) == writers)); }

measure_output() {
  report "Submit, list and cancel, at rest (ms)" "$(time_other_work) / 1e3"
  # Here the writers take the same share of this machine's cores, but the scheduler has no part.
  with_output "beside $writers plain processes" "for _ in {1..$writers}; do ./writer & done; wait"
  with_output "beside $writers tasks on srun's node" "srun -N 1 -n $writers -w n1 ./writer"
  with_output "beside $writers tasks on another node" "srun -N 1 -n $writers -w n2 ./writer"
}

measure_steps
measure_output
