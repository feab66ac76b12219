# shellcheck shell=bash disable=SC2034 # workload.sh reads the variables.
controller=slurmctld
daemons='slurmctld|slurmd|munged'
completion_log=completions
success='JobState=COMPLETED .*ExitCode=0:0'
settle_seconds=1

peer_name() { sinfo --version | awk '{print "Slurm", $2}'; }
prepare() { g++ -std=c++20 -O2 -o queue_jobs harness/adapters/queue_slurm.cpp -lslurm; }
submit() { sbatch --parsable -o /dev/null -e /dev/null ${2:+"--array=1-$2"} "$1"; }
queue_jobs() { ./queue_jobs "$1" "$2"; }
list_jobs() { squeue; }
count_jobs() { tail -n +2 | wc -l; }
start_controller() { setsid -f slurmctld -D >>slurmctld.log 2>&1; }
# A client that finds the port closed sleeps for a second before it tries again.
answers() { listening 6817 && squeue -j "$1"; }
cancel() { scancel "$1"; }
