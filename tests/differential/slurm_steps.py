"""What the tasks of srun see, and how steps end, under Slurm and under Drover."""

import re

import slurm_jobs
from frame import Case

PEER = "slurm"
SLOTS = 32
PEER_SETTINGS = slurm_jobs.PEER_SETTINGS
DROVER_FILES = slurm_jobs.DROVER_FILES
DROVER_UP = slurm_jobs.DROVER_UP

COMMON = r"""
# Runs the file "job" as a batch job, and prints its output.
batch() { sbatch -Q -W -o out "$@" job >/dev/null; echo "job [$?]"; cat out; }
"""
PRELUDE = {"original": COMMON, "drover": COMMON}

# Tasks print in any order, and srun's messages come between their lines, so each is sorted.
JOB = r"""#!/bin/bash
try() {
  echo "\$ srun $*"
  srun "$@" >.out 2>.err
  echo "[$?]"; sort .out; sort .err
}
await() { until [[ -e $1 ]]; do sleep 0.05; done; }
"""
SHOW = r"""#!/bin/bash
for name in GIVEN OTHER SLURMD_NODENAME SLURM_{PROCID,LOCALID,NODEID,GTIDS,NTASKS,NPROCS,NNODES} \
    SLURM_{TASKS_PER_NODE,CPUS_PER_TASK,CPUS_ON_NODE,GPUS_ON_NODE,JOB_NAME,DISTRIBUTION,LABELIO,UMASK,STEPID} \
    SLURM_STEP_{ID,NODELIST,NUM_NODES,NUM_TASKS,TASKS_PER_NODE,GPUS}; do
  line+=" $name=${!name-unset}"
done
echo "gpus=$CUDA_VISIBLE_DEVICES${line//SLURM_/} pid=$((SLURM_TASK_PID == $$)) umask=$(umask) stack=$(ulimit -s) in=${PWD##*/}"
"""


def in_job(name, options, script, **files):
    return Case(name, f"batch {options}", {"job": JOB + script, "show": SHOW, **files})


FIXED = [
    in_job("variables", "-n 4", r"""
export GIVEN=1; umask 027; ulimit -Ss 4000; mkdir sub
try ./show; try -n 1 ./show; try -n 2 -c 2 -J name -l ./show; try -n 1 --exact -D sub ../show
try -n 1 --propagate=NONE -E ./show; try -n 6 -O ./show; try -n 2 --exclusive -m cyclic ./show
"""),
    in_job("export", "-n 1", r"""
export GIVEN=1
try --export=NONE ./show; try --export=OTHER=2 ./show; try --export=ALL,OTHER=2 ./show
try --export=GIVEN ./show; SLURM_EXPORT_ENV=NONE try ./show
greet() { echo "a function"; }; export -f greet; try bash -c greet
"""),
    in_job("GPUs", "-n 2 --gres=gpu:2", r"""
try ./show; try --gpus-per-task=1 ./show; try -n 1 --gres=gpu:1 --exact ./show; try -n 1 -G 2 ./show
"""),
    in_job("exit codes", "-n 3 --mem 500", r"""
try -n 2 sh -c 'exit $((SLURM_PROCID + 3))'; try -n 1 sh -c 'kill -SEGV $$'
try -n 2 sh -c '[ $SLURM_PROCID = 0 ] && kill $$; exit 200'
try -n 1 missing; try -n 1 /etc/passwd; try -n 4 true; try -N 2 true; try -w other true; try --mem 100G true
try -n 2 -K sh -c '[ $SLURM_PROCID = 0 ] && exit 3; exec sleep 60'
try -n 2 -W 1 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 60'
"""),
    in_job("files and input", "-n 2 -J name", r"""
try -o 'one.%s' echo a; try -o 'each.%2t.%n.%x.%u' -e 'err.%t' sh -c 'echo out; echo err >&2'
try -o one.0 -n 1 --open-mode=append echo b; try -l -o 'label.%t' printf 'a\nb'; try -o none echo lost
try -l -o 1 echo one; try -l printf 'a\nb'
for file in one.* each.* err.* label.*; do echo "--- $file"; sort "$file"; done
seq 3 >in
try -l wc -l <in; try -l -i in wc -l; try -l -i none wc -l <in; seq 200000 | try wc -l
"""),
    in_job("--multi-prog", "-n 5", r"""
try -l --multi-prog programs more; try -l --multi-prog quoted
""", programs="0 echo a %t %o\n# A comment.\n\n1,3-4 echo b %t %o\n* echo c %t\n",
           quoted="0-4 printf '<%s>' 'a  b' c\\ d \"e f\" '%t' x%t\n"),
    in_job("task prologue and epilogue", "-n 1", r"""
export GIVEN=1; try --task-prolog=$PWD/before --task-epilog=$PWD/after sh -c './show; exit 3'; cat ran
""", before="#!/bin/sh\necho export OTHER=2; echo unset GIVEN; echo print hello\n",
           after="#!/bin/sh\necho after >ran\n"),
    in_job("signals", "-n 1", r"""
for signal in USR1 TERM HUP; do
  rm -f ready; srun ./task >.out 2>.err & await ready; kill -$signal $!; wait $!
  echo "$signal [$?]"; cat .out; sort .err
done
for options in '' '-s USR1'; do
  rm -f ready; srun ./task >.out 2>.err & await ready; scancel $options "$SLURM_JOB_ID.$(<ready)"; wait $!
  echo "scancel $options [$?]"; cat .out; sort .err
done
""", task="#!/usr/bin/perl\n$| = 1; $SIG{$_} = sub { print \"got $_[0]\\n\"; exit 7 } for qw(USR1 TERM HUP);\n"
           "system 'echo $SLURM_STEP_ID >.ready; mv .ready ready'; sleep 60;\n"),
    in_job("steps side by side", "-n 2 --mem 100", r"""
for step in a b; do srun -n 1 --exact --mem 10 sh -c "touch $step; until [ -e go ]; do sleep 0.05; done" & await $step; done
try -n 1 --exact --mem 10 -I true; try -n 1 --mem 10 --overlap echo overlaps; touch go; wait
"""),
    in_job("steps of a job with one task take turns", "-n 1 -c 4", r"""
for step in a b c; do srun -Q sh -c 'echo begins; sleep 0.5; echo ends' & done; wait
"""),
    Case("accounting", r"""
id=$(sbatch --parsable -W -n 2 -o /dev/null job)
await "(( \$(sacct -n -P -j $id -o State | grep -cv RUNNING) == 6 ))"
sacct -n -P -j "$id" -o JobID,JobName,State,ExitCode,NTasks,AllocCPUS,NodeList | sed "s/^$id/ID/"
""", {"job": "#!/bin/bash\nsrun true; srun -n 1 --exact -J name false; srun -n 1 sh -c 'kill -9 $$'; srun /bin/true\n"}),
    Case("srun outside a job", r"""
say srun -Q -n 2 -c 2 -l ./show | sort; seq 3 | say srun -Q -n 2 wc -l; say srun -Q sh -c 'exit 4'
""", {"show": SHOW}),
    Case("salloc", r"""
say salloc -Q -n 2 sh -c 'echo $SLURM_NTASKS $SLURM_JOB_NAME $SLURM_JOB_NODELIST ${SLURM_PROCID-unset}; srun ./show | sort; exit 3'
salloc true 2>&1 | grep -E 'Granted|Relinq'
""", {"show": SHOW}),
    Case("--jobid", r"""
id=$(sbatch --parsable -n 2 -o /dev/null --wrap 'touch started; sleep 100'); await '[[ -e started ]]'
srun --jobid "$id" -n 2 -l sh -c 'echo $SLURM_STEP_ID $SLURM_JOB_NAME $SLURM_NTASKS' | sort; scancel "$id"
id=$(salloc --no-shell 2>&1 | grep -oP 'Granted job allocation \K\d+'); srun --jobid "$id" echo in; scancel "$id"
"""),
]


def drawn_options(random):
    cores = random.choice([1, 1, 2])
    options = [f"-n {random.randint(1, 4 // cores)}"] + [f"-c {cores}"] * (cores > 1)
    choices = ["-l", "--exact", "--overlap", "-J drawn", "-N 1", "-m block", "--mem 50", "-t 5", "-E", "-u", "-w n1",
               "--export=ALL,OTHER=1", "--mpi=none", "--propagate=STACK", "-K"]
    return " ".join(options + random.sample(choices, random.randint(0, 4)))


def cases(random, count):
    steps = [f"try {drawn_options(random)} ./show\n" for _ in range(count)]
    return FIXED + [in_job(f"drawn steps from {first}", "-n 4", "".join(steps[first:first + 10]))
                    for first in range(0, count, 10)]


def normalise(text, side):
    text = re.sub(r"(StepId=|STEP |[Jj]ob |allocation )\d+", r"\1ID", text)
    text = text.replace("slurmstepd-n1:", "slurmstepd:")  # Only a host with several nodes names them.
    text = re.sub(r"AT \S+", "AT TIME", text)
    return re.sub(r"up to \d+ seconds", "up to N seconds", text)


def hide_wording(text, side):
    text = re.sub(r"^.*(Force Terminated|Terminating StepId|\*\*\* STEP).*\n", "", text, flags=re.MULTILINE)
    return re.sub(r"^(srun: error: Unable to create step[^;\n]*);.*", r"\1", text, flags=re.MULTILINE)


ALLOWED = {"srun's messages": hide_wording}
