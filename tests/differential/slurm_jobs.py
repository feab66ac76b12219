"""What a job of sbatch sees, and how it and its dependents end, under Slurm and under Drover."""

import re
import shlex

from frame import Case

PEER = "slurm"
SLOTS = 32
# Slurm knows only the features that some node has. The spare node is in no partition.
PEER_SETTINGS = {"PEER_SITE": f"""
NodeName=n1 CPUs={SLOTS} RealMemory=16000 TmpDisk=10000 Gres=gpu:a100:2 Features=fast,big
NodeName=spare CPUs=1 Features=slow
PartitionName=batch Nodes=n1 Default=YES
PartitionName=short Nodes=n1 MaxTime=60
PartitionName=stopped Nodes=n1 State=DOWN
Licenses=lic:2
"""}
DROVER_FILES = {
    "drover.toml": """default_queue = "batch"
[licences]
lic = 2
[queues.batch]
[queues.short]
max_time = "1h"
[queues.stopped]
started = false
""",
    "host.toml": 'name = "n1"\nproperties = ["fast", "big"]\ngpus = ["a100", "a100"]\n',
}
DROVER_UP = ["--mem", "16000M"]

COMMON = r"""
export GIVEN='by the submitter' SLURM_MINE=own
submit() { sbatch --parsable "$@" | cut -d';' -f1; }
states() { scontrol -o show job "$1" | grep -oE '\bJobState=\S+' | cut -d= -f2; }
reaches() { await "[[ \$(states $1) == $2 ]]"; }
ends() {
  await "states $1 >.states$1 && ! grep -qE 'PENDING|RUNNING|COMPLETING|CONFIGURING' .states$1"
  scontrol -o show job "$1" | sed -E 's/.*JobState=(\S+).* ExitCode=(\S+).*/ended \1 \2/' | sort
}
# Shows the files that jobs have written, with this job's id as ID.
files() {
  find . -type f ! -name '.*' ! -name job ! -name 'in*' | sort | while read -r file; do
    echo "--- $file $(stat -c %a "$file")"; cat "$file"
  done | sed -E "/^---|_ID=|JOBID=/ s/(^|[^0-9])0*$1([^0-9 ]|$| [0-9]{3}$)/\1ID\2/"
}
runs() { if id=$(submit "$@") && [[ $id ]]; then ends "$id"; files "$id"; else echo refused; fi; }
judges() { if sbatch --test-only "$@" --wrap true 2>.err; then echo "accepted: $*"; else echo "refused: $*"; fi; }
"""
PRELUDE = {"original": COMMON + "export CLUSTER=bench\n",
           "drover": COMMON + "export CLUSTER=$(hostname)\n"}

PROBE = r"""
env | grep -vE '^(_|SHLVL|OLDPWD|CLUSTER)=' | sort
echo "directory $(pwd), umask $(umask), $# arguments: $(printf '<%s>' "$@")"
echo "limits: stack $(ulimit -s), files $(ulimit -n), cpu $(ulimit -t)"
echo "own pid: $((SLURM_TASK_PID == $$)), input: $(cat)"
scontrol -o show job "$SLURM_JOB_ID" | grep -oE '\bTimeLimit=\S+'
echo 'to standard error' >&2
"""
# A login shell brings whatever this machine's profile sets, so these jobs show only some variables.
LOGIN_PROBE = "env | grep -E '^(GIVEN|A|B|USER|LOGNAME|PS1|SLURM_(MINE|EXPORT_ENV|JOB_NAME))=' | sort\n"


def job(directives, body=PROBE):
    return "#!/bin/bash\n" + "".join(f"#SBATCH {line}\n" for line in directives) + body


def probe(name, directives, options="", before="", body=PROBE, **more):
    return Case(name, f"mkdir sub; echo text >input\n{before} runs {options} job one 'two words'",
                {"job": job(directives, body)}, **more)


def written(name, head, options=""):
    """A script whose head is given as it stands."""
    return Case(name, f"runs {options} job", {"job": f"#!/bin/bash\n{head}\n{PROBE}"})


def resource_cases():
    for options in ["", "-n 4", "-N 1 -c 3", "--ntasks-per-node=2", "-n 2 --ntasks-per-node=4", "-N 1-3 -n 2",
                    "-N 2 -n 1", "--mincpus=4", "--mincpus=4 -n 2", "--mincpus=4 -c 2", "-O -n 50 -c 2",
                    "--mem=500K", "-n 2 -c 2 --mem-per-cpu=1gb", "-G 1", "-G 0", "--gres=gpu:0", "--gres=gpu:a100",
                    "--gres=gpu:2 --gres=none", "-G 2 --gpus-per-task=1", "--gres=gpu:2 --cpus-per-gpu=3",
                    "--gres=gpu:2 --ntasks-per-node=2 --gpus-per-task=1", "--gres=gpu:1 --gpus-per-node=1",
                    "--gpus-per-node=2 --mem-per-gpu=1G", "--gres=gpu:1 --ntasks-per-gpu=2", "-n 4 --ntasks-per-gpu=2",
                    "--gres=gpu:1 --cpus-per-gpu=1 -n 4", "-N 1 --hint=nomultithread", "-c 2 --hint=multithread",
                    "-N 1 --threads-per-core=1 -m cyclic:block", "-n 2 -m plane=2 --ntasks-per-socket=1",
                    "--tmp=10 -L lic:1 -C 'slow|fast' -w n1", "-C 'fast*1' -x spare", "-p stopped,short", "-t 0:30",
                    "-p short,batch -t 2-", "-t 1:30:01 --nice=5 --comment 'a b' --wckey k"]:
        yield probe(f"resources: {options}", [options])
    for options in ["--exclusive", "--exclusive -c 4", "--exclusive -n 3 --mem=1G", "--mem=0 -c 2 -G 1"]:
        yield probe(f"resources: {options}", [options], alone=True)


def admission_case():
    requests = ["-C slow", "-C 'slow|fast&big'", "-C 'fast|slow&none'", "-C '(slow|fast)&big'", "-C '[fast|slow]'",
                "-C fast,big", "-C ''", "-c 99", "-N 2", "--mem=99G", "--tmp=99T", "-G 3",
                "--gres=gpu:v100:1", "--gres=nothing", "-L nothing", "-L lic:3", "-p nowhere", "-x n1", "-w n9",
                "-t soon", "-t 1:2:3:4", "-t 0", "-a 3-1", "-a 1-4%0", "-a '[1-2]'", "-n 0", "-mem=4G",
                "-N 1 -n 4 --ntasks-per-node=2", "--mem-per-gpu=1G", "--nonsense", "--node=1", "--job=x --part=short",
                "--mail-type=END,nonsense", "--mail-type=nonsense", "--mail-user='<you>'", "--signal=B:SIGUSR1@0 -t 9",
                "--signal=nonsense", "--open-mode=A", "--open-mode=x", "--propagate=STACK", "-d nonsense:1",
                "-M nowhere", "-M all", "-b 4:00pm", "-b teatime", "-b 12/31/37", "-b 123137", "-b now+90000", "-b soon",
                "--kill-on-invalid-dep=maybe", "--exclusive=user", "--exclusive=nonsense", "-H --no-requeue -k"]
    return Case("which requests are accepted", "\n".join(f"judges {request}" for request in requests))


def directive_cases():
    yield written("comments and quotes", '#SBATCH -J "a b"#c\n#SBATCH\t--time=5#minutes -n 3\n#SBATCH-c2 # -n 4')
    yield written("what is only a comment", " #SBATCH -n 2\n##SBATCH -n 3\n# SBATCH -n 4\n#sbatch -n 5\n\n#SBATCH -c 2")
    yield written("directives below a command", "#SBATCH -c 2\n:\n#SBATCH -n 3")
    yield written("a backslash", "#SBATCH -J a\\#b \\\n#SBATCH -c 2")
    yield written("a value on the next line", "#SBATCH -J\n#SBATCH --time=5\n#SBATCH -c\n#SBATCH 2")
    yield written("the last option wins", "#SBATCH -x n1 -C slow --gres=gpu:1 -n 5\n#SBATCH -x spare -C big --gres=none", "-n 2")
    yield written("the older prefix", "#SLURM -c 2")
    yield written("lines for PBS", "#SBATCH -J own -t 5\n#PBS -N other -l nodes=1:ppn=2,walltime=0:10:00,mem=1gb\n#PBS -j oe")
    yield written("lines for PBS Pro", "#PBS -l select=1:ncpus=4:mpiprocs=2 -o pro -q short")
    yield written("lines for LSF", "#BSUB -J other -n 1,2 -W 10 -o lsf.%J\n#PBS -N ignored")
    yield written("--ignore-pbs", "#SBATCH -J own\n#PBS -N other", "--ignore-pbs")
    yield probe("input variables", ["-J own -t 5"], "-t 7",
                "SBATCH_JOB_NAME=variable SBATCH_TIMELIMIT=6 SBATCH_GPUS=1 SBATCH_OVERCOMMIT=0 SBATCH_OPEN_MODE=append")
    yield Case("a script on PATH", "PATH=$PWD/in:$PATH runs job", {"in/job": job([], "echo $SLURM_JOB_NAME\n")})
    yield Case("standard input and --wrap", "runs <job; rm slurm-*; runs --wrap 'echo $SLURM_JOB_NAME'",
               {"job": job([], "env | grep ^SLURM_JOB_NAME; echo ran\n")})


def file_cases():
    for options in ["-o %x.%u.%4t.%s.%n.%%.%z.%3z -e err-%J", "-e errors", "-o none -e sub/%A_%a", "-o 'a\\\\%j'",
                    "-o both -e both", "-J sub/name -o %x.out", "-D sub -o out -i ../input"]:
        yield probe(f"files: {options}", [options])
    yield Case("files: a missing input", "ends $(submit -i missing --wrap 'touch ran') | cut -d' ' -f2; ls ran 2>&1")
    yield probe("files: appending", ["-o out --open-mode=append"], before="echo earlier >out;")
    yield probe("files: truncating", ["-o out"], before="echo earlier >out;")
    yield probe("limits and umask", [], before="umask 027; ulimit -Ss 4000; ulimit -Sn 777; ulimit -St 999;")
    yield probe("one limit", ["--propagate=STACK"], before="ulimit -Ss 4000; ulimit -St 999;", body="ulimit -s; ulimit -t\n")


def environment_cases():
    for options in ["--export=NONE", "--export=A=1,GIVEN,B", "--export=ALL,GIVEN=new", "--export=GIVEN=new,A=1,ALL",
                    "--export='ALL,A=\"x,y\",\"B=1,2\"'", "--export=PS1=mine", "--get-user-env=L",
                    "--export=NONE -i input"]:
        body = LOGIN_PROBE.replace("|PS1", "|PS1" * ("PS1" in options)) + "cat\n"
        yield probe(f"environment: {options}", [options], body=body)
    yield probe("environment: a file", ["--export-file=input"], before=r"printf 'A=1\0B=x\ny\0' >input;",
                body='echo "$A|$B|$GIVEN"\n')
    yield Case("-M names the cluster", """sbatch -M $CLUSTER --wrap true | sed "s/[0-9]* on cluster $CLUSTER/ok/"
        sbatch -M all --parsable --wrap true | sed "s/[0-9]*;$CLUSTER/ok/" """)
    yield Case("--test-only", "sbatch --test-only -p short -t 5 -n 2 --wrap true 2>&1 | sed -E 's/[0-9][-0-9T:]* (to|us)/N \\1/g'",
               alone=True)


def array_cases():
    body = 'env | grep ^SLURM_ARRAY | sort\n[ "$SLURM_ARRAY_TASK_ID" != 5 ]\n'
    for indexes in ["1,3,5", "2-9:3%2", "0,4-5,", "7"]:
        yield probe(f"array {indexes}", [f"-a {indexes}"], body=body)
    yield Case("sbatch -W", """say sbatch -Q -W --wrap 'exit 3'; say sbatch -Q -W --wrap 'kill -KILL $$'
        say sbatch -Q -W -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID % 3 * 2))'""")
    yield Case("singleton", """
        first=$(submit -H -J single$$ --wrap 'echo first >>order'); other=$(submit -J other$$ -d singleton --wrap true)
        second=$(submit -J single$$ -d singleton --wrap 'echo second >>order')
        ends $other; scontrol release $first; ends $second; cat order""")


def dependency_case(name, conditions):
    """The parents `ok` and `bad` end, `gone` is cancelled while it is held, and `held` stays."""
    return Case(name, f"""
        ok=$(submit -H --wrap true); bad=$(submit -H --wrap 'exit 3'); gone=$(submit -H --wrap true)
        held=$(submit -H --wrap true); ids=()
        conditions=({' '.join(shlex.quote(condition) for condition in conditions)})
        for condition in "${{conditions[@]}}"; do ids+=("$(eval submit -d "\\"$condition\\"" --wrap true)"); done
        scontrol release $ok $bad; scancel $gone
        for i in "${{!ids[@]}}"; do echo "${{conditions[i]}}: $(ends "${{ids[i]}}" | cut -d' ' -f2)"; done
        scancel $held""")


def ending_cases():
    yield Case("a time limit", """
        id=$(submit -t 1 --signal=B:USR1@45 -o out job); next=$(submit -d afternotok:$id --wrap true)
        ends $id | cut -d' ' -f2; ends $next; grep ^got out""",
               {"job": job([], "trap 'echo got USR1' USR1\ntrap 'sleep 2; echo got TERM; exit 9' TERM\n"
                               "while :; do sleep 1 & wait; done\n")}, timeout=150)
    yield Case("a time limit counts whole minutes", "runs -t 0:01 --wrap 'sleep 3; echo done'")
    yield Case("a cancellation", """id=$(submit -o out job); await '[[ -s out ]]'; scancel $id
        ends $id | cut -d' ' -f2; grep ^got out""",
               {"job": job([], "trap 'echo got TERM; exit 9' TERM\necho began\nsleep 100 & wait\n")})
    yield Case("exit codes", "ends $(submit --wrap 'exit 3'); ends $(submit --wrap 'kill -SEGV $$')")
    yield dependency_case("dependencies", [
        *(f"{kind}:${parent}" for kind in ["after", "afterok", "afternotok", "afterany"] for parent in ["ok", "bad", "gone"]),
        "$bad", "afterok:$ok:$bad", "afterok:$ok,$bad", "afterok:$held?afterok:$ok", "afterok:$bad?afternotok:$ok",
        "afterok:$bad:$ok?afterany:$held", "afterany:999999", "aftercorr:$ok", "AFTEROK:$ok"])
    yield Case("dependencies on arrays", """
        array=$(submit -H -a 1-2 --wrap '[ $SLURM_ARRAY_TASK_ID = 1 ]'); ids=()
        for condition in afterok:$array afternotok:$array afterok:${array}_1 "afterany:${array}_*"; do
          ids+=("$(submit -d "$condition" --wrap true)")
        done
        scontrol release $array; for id in "${ids[@]}"; do ends $id; done""")
    yield Case("jobs that go on waiting", """
        bad=$(submit -H --wrap false); kept=$(submit -d afterok:$bad --kill-on-invalid-dep=no --wrap true)
        late=$(submit -d after:$bad+5 --wrap true); killed=$(submit -d afterok:$bad --wrap true)
        scontrol release $bad; ends $killed; states $kept; states $late; scancel $kept $late""")
    yield Case("a deadline", "ends $(submit --deadline=now+30minutes -t 60 --wrap true) | cut -d' ' -f2")


# A drawn job takes at most one option from each group.
GROUPS = [
    ["-n 2", "-n 3", "--ntasks=1", "-N 1", "--nodes=1-2 -n 2", "-N1 --ntasks-per-node=2", "--tasks-per-node 3"],
    ["-c 2", "--cpus-per-task=3", "--mincpus=2", "-O"],
    ["--mem=200", "--mem 1G", "--mem-per-cpu=150M", "--mem=1500K"],
    ["--gres=gpu", "--gres=gpu:a100:1", "-G 1", "--gpus-per-node=1", "--gpus=a100:2"],
    ["-t 10", "--time=5:01", "-t 0:59:00", "--time=0-0:30", "-t 00:20:00"],
    ["-p short -t 5", "--partition=batch", "-p stopped,batch"],
    ["-C fast", "--constraint='slow|big'", "-C 'fast&big'", "-w n1", "--tmp=5M", "-L lic", "--prefer=fast"],
    ["-J name", "--job-name='two words'", "-J a.b-c_%j"],
    ["-o out", "--output=%x-%j.log", "-o sub/%u.%A", "--out=%j.txt"],
    ["-e err", "--error=%j.err", "-e /dev/null"],
    ["-i input", "--open-mode=append", "--open-mode=truncate", "--export=ALL", "-b now", "--requeue", "--no-requeue"],
    ["--hint=nomultithread", "-m block", "--ntasks-per-core=1", "--threads-per-core=1", "--mail-type=NONE"],
]


def drawn_case(random, number):
    options = [random.choice(group) for group in GROUPS if random.random() < 0.45]
    random.shuffle(options)
    cut = random.randint(0, len(options))
    directives = [option + random.choice(["", "  # note", "\t"]) for option in options[:cut]]
    return probe(f"drawn {number}: {' '.join(options)}", directives, " ".join(options[cut:]))


def drawn_dependency_case(random):
    def clause():
        parents = random.sample(["$ok", "$bad", "$gone"], random.randint(1, 2))
        return ":".join([random.choice(["after", "afterok", "afternotok", "afterany"]), *parents])
    return dependency_case("drawn dependencies", [random.choice(",?").join([clause(), clause()]) for _ in range(10)])


def cases(random, count):
    return [*ending_cases(), *resource_cases(), admission_case(), *directive_cases(), *file_cases(),
            *environment_cases(), *array_cases(), drawn_dependency_case(random),
            *(drawn_case(random, number) for number in range(count))]


def without_variables(text, names):
    return re.sub(rf"^({names})=.*\n", "", text, flags=re.MULTILINE)


def normalise(text, side):
    """Hides what the two sites' configurations decide, the process id, and which GPU happened to be free."""
    text = without_variables(text, "SLURM_CLUSTER_NAME|SLURM_SUBMIT_HOST")
    text = re.sub(r"^(SLURM_MEM_PER_CPU=100|SLURM_JOB_ACCOUNT=root|SLURM_JOB_QOS=normal)\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(CUDA_VISIBLE_DEVICES|SLURM_JOB_GPUS|SLURM_TASK_PID)=\d+$", r"\1=N", text, flags=re.MULTILINE)
    # Slurm shows a year for a job without a limit if its backfill scheduler started it.
    return text.replace("TimeLimit=365-00:00:00", "TimeLimit=UNLIMITED")


def drover_variables(text, side):
    if side == "original":
        return without_variables(text, "SLURM_CONF|SLURM_WORKING_CLUSTER")
    text = without_variables(text, r"(DROVER|OMPI_MCA|PRTE_MCA|PMIX_MCA|I_MPI|HYDRA)_\w+|COBALT_NODEFILE|(ROCR|HIP)_VISIBLE_DEVICES"
                                   r"|CUDA_DEVICE_ORDER|SLURM_JOB_(START_TIME|END_TIME|LICENSES)")
    text = text.replace("CUDA_VISIBLE_DEVICES=\n", "").replace("SLURM_JOB_NAME=sbatch\n", "")
    return re.sub(r"^PATH=([^:]+:)\1", "PATH=", text, flags=re.MULTILINE)


def temporary_folder(text, side):
    return without_variables(text, "TMPDIR")


ALLOWED = {"A job's other variables": drover_variables, "TMPDIR": temporary_folder}
