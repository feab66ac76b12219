"""What squeue, sinfo, sacct, scontrol and the like print and do, under Slurm and under Drover.

The first case to run fills the cluster with jobs in every state. Most cases only look at those,
and the rest put back what they change. So all cases run alone, in order.
"""

import re
import shlex

from frame import Case

PEER = "slurm"
SLOTS = 8
PEER_SETTINGS = {"PEER_SITE": f"""
NodeName=n1 CPUs={SLOTS} Sockets=1 CoresPerSocket={SLOTS} RealMemory=16000 TmpDisk=10000 Gres=gpu:a100:2 Features=fast,big
PartitionName=batch Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=60 DefaultTime=60
PartitionName=stopped Nodes=ALL State=DOWN
Licenses=lic:2
FirstJobId=7001
MinJobAge=3600
"""}
DROVER_FILES = {
    "drover.toml": """default_queue = "batch"
next_job_number = 7001
[priority]
fairshare = 0
prediction = 0
[licences]
lic = 2
[queues."*"]
listed_for = "1h"
[queues.batch]
[queues.short]
max_time = "1h"
[queues.stopped]
started = false
[users.root]
account = "bio"
qos = "normal"
[accounts.bio]
[accounts.phys]
[qos.normal]
""",
    "host.toml": 'name = "n1"\nserver_name = "bench"\nproperties = ["fast", "big"]\ngpus = ["a100", "a100"]\n',
}
DROVER_UP = ["--mem", "16000M"]

# Each job of the scene has its id in a variable of its name.
JOBS = ("fine fails killed steps alone dropped stopped again keeper run lic big next parked held shaped "
        "later after array").split()
FIRST_ID = 7001
IDS = {name: FIRST_ID + position for position, name in enumerate(JOBS)}
BATCH_JOBS = ",".join(name for name in JOBS if name != "alone")

COMMON = "".join(f"{name}={number}\n" for name, number in IDS.items()) + r"""
export SBATCH_MEM_PER_NODE=100 SBATCH_TIMELIMIT=15
# Slurm's commands have many codes for a refusal.
say() { echo "\$ $*"; "$@"; echo "[$(($? != 0))]"; }
submit() { sbatch --parsable "$@" | cut -d';' -f1; }
shows() { local job=$1 format=$2 text=$3; await "[[ \$(squeue -h -t all -j $job -o '$format' | sort | xargs) == '$text' ]]"; }
recorded() { local job=$1 text=$2; await "[[ \$(sacct -n -P -j $job -o State | cut -d' ' -f1 | xargs) == '$text' ]]"; }
digitless() { sed -E 's/[0-9]+/0/g'; }
each_field() {
  local command=$1 option=$2 name
  for name in "${@:3}"; do echo "field $name: $(eval "$command ${option/@/$name}" | tr '\n' '|')"; done
}

set_scene() {
  add_accounts
  printf '#!/bin/sh\nsrun -n 2 -J first true\nsrun -n 1 sh -c "exit 3"\n"$@"\n' >job
  sbatch -J fine -A phys --comment 'a b' --wrap true
  sbatch -J fails -p short -t 5 -c 2 --mem 1536 --wrap 'exit 2'
  sbatch -J killed --wrap 'kill -USR1 $$'
  sbatch -J steps -n 2 job true
  shows $steps %t CD
  srun -J alone --mem 100 -n 2 true
  sbatch -J dropped -n 1 -H --wrap true
  sbatch -J stopped --wrap 'touch stopped; exec sleep 600'
  sbatch -J again --wrap 'test "$SLURM_RESTART_COUNT" || { touch again; exec sleep 600; }'
  await '[[ -e again && -e stopped ]]'
  scancel $dropped $stopped
  scontrol requeue $again
  await "squeue -h -t all -j $again -o %t | grep -qE 'PD|CD'"
  # Slurm's node refuses a job that comes back within the second or two of its requeue.
  local requeued=$SECONDS; await '((SECONDS > requeued + 2))'
  scontrol update JobId=$again StartTime=now
  shows $again %t CD
  sbatch -J keeper -L lic:2 -t 60-0 --wrap 'sleep 3000'
  sbatch -J run -n 2 -c 2 -t 50 --mem 2G -G 1 -C fast job srun -n 1 -c 1 -t 40 sleep 3000
  await "squeue -h -s -o %i | grep -q $run.2"
  sbatch -J lic -L lic:1 -t 7 --wrap true
  sbatch -J big -n 7 -t 10 --wrap true
  sbatch -J next -n 7 -t 10 -A phys --wrap true
  env -u SBATCH_TIMELIMIT sbatch -J parked -p stopped --wrap true
  env -u SBATCH_MEM_PER_NODE sbatch -J held -H -n 3 --mem-per-cpu 300 --gres gpu:a100:1 --nice=5 --no-requeue -o out -e err --wrap true
  sbatch -J shaped -H -N 1 --ntasks-per-node 2 -w n1 --tmp 100 --gpus-per-task 1 -p short --exclusive --mail-type END --wrap true
  sbatch -J later -b now+1day -t 1-02:03 --wrap true
  sbatch -J after -d afterok:$fine:$run,afterany:$held --wrap true
  sbatch -J array -a 1-6%1 -t 20 --wrap 'test $SLURM_ARRAY_TASK_ID -lt 3 || sleep 3000'
  shows $array %t 'CD CD PD R'
  shows $lic,$big,$next,$parked,$later,$after %r 'BeginTime Dependency Licenses PartitionDown Priority Resources'
  await "! squeue -h -j $big,$next -o %S | grep -q N/A"
  recorded ${array}_3 'RUNNING RUNNING'
  await "[[ \$(sacct -n -X -j $array | wc -l) == 4 ]]"
}
if mkdir ~/scene 2>/dev/null; then (cd ~/scene && set_scene >log 2>&1); fi
"""
PRELUDE = {
    "original": """add_accounts() {
  sacctmgr -i add account bio,phys && sacctmgr -i add user root account=bio,phys &&
    sacctmgr -i modify user root set defaultaccount=bio && sacctmgr -i delete user root account=root
}
""" + COMMON,
    "drover": "add_accounts() { :; }\n" + COMMON,
}

SQUEUE_FIELDS = """Account AccrueTime admin_comment AllocNodes AllocSID ArrayJobID ArrayTaskID AssocID
BatchFlag BatchHost BoardsPerNode BurstBuffer BurstBufferState Cluster ClusterFeature Command Comment
Contiguous Container Cores CoreSpec cpus-per-task cpus-per-tres Deadline DelayBoot Dependency DerivedEC
EligibleTime EndTime exit_code Feature gres GroupID GroupName HetJobID HetJobIDSet HetJobOffset
JobArrayID JobID LastSchedEval Licenses MaxCPUs MaxNodes MCSLabel mem-per-tres MinCpus MinMemory MinTime
MinTmpDisk Name Network Nice NodeList NTPerBoard NTPerCore NTPerNode NTPerSocket NumCPUs NumNodes
NumTasks Origin OriginRaw OverSubscribe Partition PreemptTime Prefer Priority PriorityLong Profile QOS
Reason ReasonList Reboot ReqNodes ReqSwitch Requeue Reservation ResizeTime RestartCnt SchedNodes SCT
SiblingsActive SiblingsActiveRaw SiblingsViable SiblingsViableRaw Sockets SPerBoard StartTime State
StateCompact STDERR STDIN STDOUT SubmitTime system_comment Threads TimeLimit tres-alloc tres-bind
tres-freq tres-per-job tres-per-node tres-per-socket tres-per-task UserID UserName Wait4Switch WCKey
WorkDir""".split()
SQUEUE_LETTERS = "abcdefghijklmnoqrtuvwxyzABCDEFGHIJKNOPRSTUVWXYZ"
SINFO_FIELDS = """AllocMem AllocNodes Available Cluster Comment Cores CPUs CPUsLoad CPUsState DefaultTime
Disk Extra Features features_act FreeMem Gres GresUsed Groups MaxCPUsPerNode Memory NodeAddr NodeAI
NodeAIOT NodeHost NodeList Nodes OverSubscribe Partition PartitionName Port PreemptMode
PriorityJobFactor PriorityTier Reason Root Size SocketCoreThread Sockets StateCompact StateLong
StateComplete Threads Time TimeStamp User UserLong Version Weight""".split()
SINFO_LETTERS = "abcfghlmnprstuwzABCDEFGHLMNPRSTUVXYZ"

# These differ from one run to the next, so only their form is compared.
SACCT_TIMES = "CPUTime CPUTimeRAW Elapsed ElapsedRaw Reserved ResvCPU ResvCPURAW Suspended".split()
SACCT_MEASUREMENTS = "AveCPU AveRSS MaxRSS MaxRSSNode MaxRSSTask SystemCPU TotalCPU UserCPU".split()
SACCT_STEADY = """Account AllocCPUS AllocNodes AllocTRES Cluster Comment Constraints DerivedExitCode
Eligible End ExitCode GID Group JobIDRaw JobName NCPUS NNodes NodeList NTasks Partition QOS ReqCPUFreq
ReqCPUS ReqMem ReqNodes ReqTRES Reservation Start State Submit Timelimit TimelimitRaw UID User WCKey""".split()


def case(name, script):
    return Case(name, script, alone=True)


def commands(name, *lines):
    return case(name, "".join(f"say {line}\n" for line in lines))


def squeue_cases():
    yield case("squeue's fields", f"each_field 'squeue -t all -S i -n {BATCH_JOBS}' '-O @:0' " + " ".join(SQUEUE_FIELDS))
    yield case("squeue's clocks", "squeue -S i -t all -o '%L %M' | digitless; squeue -S i -O PendingTime:0 | digitless")
    yield commands(
        "squeue's layouts", "squeue -t PD", "squeue -l -t PD", "squeue -r -t PD -S i", "squeue --start -S i",
        "squeue -h -o %j -j $big,$next,$later,$held --start", "squeue -o '%i %% %.5j|%5u|%P' -j $run",
        "squeue -O 'JobID:5,Name:.8|,UserName,NumCPUs:,' -j $run", "squeue --noconvert -o '%m %d' -j $run,$shaped -S i",
        "squeue -S i -o '%1N|%.1N|%1R|%.1R|%1l|%.1l' -j $run,$held", "squeue -M bench -j $held", "squeue -M all -h -j $held", "squeue -M other", "eval 'squeue -o %all | head -1'",
        "env SQUEUE_FORMAT='%j %t' SQUEUE_SORT=-j SQUEUE_STATES=CD,F squeue", "env SQUEUE_FORMAT2=Name squeue -j $run",
        "env SLURM_TIME_FORMAT=%Y squeue -o %V -j $run", "env SLURM_TIME_FORMAT=relative squeue -o %.6S -j $later")
    yield commands(
        "squeue's choice of jobs",
        *(f"squeue -h -o '%i %t' -S i {options}" for options in [
            "", "-t all", "-t pd,CD", "-t cancelled", "-j $fine", "-j $run,$held", "--jobs $run", "-j ${array}_3",
            "-j ${array}_5", "-j $array -t all", "-j 999", "-j 999,998", "-j 999,$run", "-t nonsense", "--me", "-u root",
            "-u 0", "-u nobody", "-p short,stopped", "--partition short", "-n big,next", "-A phys", "--account phys", "-q normal",
            "-w n1", "--node n1", "-L lic", "-R none", "-a", "--hide"]))
    yield commands(
        "squeue's steps", "squeue -s -o '%i|%j|%P|%u|%U|%N|%A|%l|%S'", "squeue -h -s $run.2 -o %i",
        "squeue -h --steps=$run.2 -o %j", "squeue -s -j $run -O StepID,StepName,StepState,NumCPUs,NumTasks,Nodes,JobID",
        "eval 'squeue -s | tr 1-9 0'")


def sinfo_cases():
    yield case("sinfo's fields", "each_field sinfo '-O @:0' " + " ".join(SINFO_FIELDS))
    yield commands("sinfo's layouts", *(f"sinfo {options}" for options in [
        "", "-N", "-s", "-l", "-R", "-lR", "-e", "-h", "-a", "-r", "-d", "-p short", "-n n1", "-t idle", "-t mix", "-t alloc",
        "-t nonsense", "-N -t idle", "-S -P", "-S -l,P", "-M bench", "-aho ' %F/%C'", "-o %P", "-o '%4P|%.3R|%3f'"]),
        "eval 'sinfo -o %all | head -1 | tr -d \" \"'", "env SINFO_FORMAT=%R sinfo")


def sacct_cases():
    every_job = "sacct -n -P -j " + ",".join(map(str, IDS.values()))
    yield case("sacct's fields", "say sacct --helpformat\n"
               f"each_field '{every_job}' '-o @' $(sacct -e | xargs -n 1 | grep -vxE '{'|'.join(SACCT_TIMES + SACCT_MEASUREMENTS)}')\n"
               f"each_field '{every_job}' '-o @' {' '.join(SACCT_TIMES)} | digitless")
    yield commands(
        "sacct's layouts", "sacct", "sacct -X", "sacct -b -j $steps", "sacct -p -j $steps", "sacct -P --delimiter :: -j $fine",
        "sacct -j $fine -o jobid%3,jobname%-2,user%-5 -o state", "eval 'sacct -l -j $fine | head -2'", "sacct -o ReqGRES",
        *(f"sacct -X -P -j $fails,$run -o ReqMem,ReqTRES,AllocTRES {option}"
          for option in ["--units K", "--units=M", "--units G", "--noconvert", "--units x"]),
        "env SACCT_FORMAT=JobName,State sacct -j $fine", "sacct -D -j $again -o JobID,State,ExitCode,Start,End")
    yield commands("sacct's choice of jobs", *(f"sacct -n -P -o JobID,State {options}" for options in [
        "-j $steps.0", "-j $steps.batch,$fine", "-j $fails,$fine -X", "-j ${array}_2", "-j $array", "-j 999", "-X -s R", "-X -s PD",
        "-X -s CD", "-X -s CD,F -S now-1hour -E now", "-X -s CA -j $dropped,$stopped,$fine", "-X -s RQ -D -S now-1hour -E now",
        "-X -S now-1hour", "-X -S 2020-01-01 -E 2020-01-02", "-X -S now -E now-1hour", "-X -a", "-X -u nobody", "-X -g root",
        "-X -r short", "-X -A phys", "-X --name big,fails", "-X -N n1", "-X -I 2-3", "-X -i 2", "-X -k 10", "-X -k 6 -K 30",
        "-X -C fast", "-X -M all", "-X --clusters bench", "-X -L", "-X -q normal"]))
    yield case("sacct --truncate", r"""
start=$(SLURM_TIME_FORMAT=%s sacct -n -X -P -j $keeper -o Start)
await '(($(date +%s) > start + 4))'
SLURM_TIME_FORMAT=%s sacct -n -X -P -j $keeper -o Start,End,ElapsedRaw,State -T \
  -S $(date -d @$((start + 1)) +%FT%T) -E $(date -d @$((start + 3)) +%FT%T) |
  awk -F'|' -v start=$start '{print $1 - start, $2 - start, $3, $4}'
""")
    yield case("sstat and the measurements of steps", r"""
say sstat -e
sstat -j $run | head -2
for ids in $run $run.2 $run.batch "$run -a" $held $run.7 999; do say sstat -n -P -o JobID,NTasks,Nodelist,MaxRSSNode -j $ids; done
# The step holds 50 MB, and keeps a core busy for two seconds of its own time.
cat >work <<'END'
data = bytearray(b"x") * (50 << 20)
import time
while time.process_time() < 2: pass
open("full", "w").close()
import os
while not os.path.exists("go"): time.sleep(0.1)
END
id=$(submit -t 5 --mem 200 --wrap 'srun python3 work')
megabytes() { sed -E 's/^(5[0-9]|6[0-5]) ?[0-9]{3}K$/about 50 MB/; s/^(5[0-9]|6[0-5])(\.[0-9]+)?M$/about 50 MB/'; }
await "[[ -e full && \$(sstat -n -P -j $id.0 -o AveCPU) == 00:00:0[12] ]]"
sstat -n -P -j $id.0 -o MaxRSS | megabytes
touch go
recorded $id 'COMPLETED COMPLETED COMPLETED'
sacct -n -P -j $id.0 -o MaxRSS,AveRSS --units M | tr '|' '\n' | megabytes
sacct -n -P -j $id -o TotalCPU | cut -c1-5
""")
    yield commands(
        "sacctmgr and sshare", "eval 'sacctmgr -n -s list user root format=account%12 | sort'",
        "eval 'sacctmgr -nP show users withassoc format=account,qos where user=root cluster=bench | sort'",
        "eval 'sacctmgr -nP show users withassoc format=account where user=root cluster=other | xargs'",
        "sacctmgr show user root", "sacctmgr -P show account bio format=account", "sacctmgr -nP show qos format=name,priority",
        "sacctmgr -nP list cluster format=cluster", "sacctmgr -nP show assoc user=root account=phys format=cluster,account,user",
        *(f"eval 'sacctmgr show {entity} | head -2'" for entity in ["user withassoc", "account", "assoc", "qos", "cluster"]),
        "eval 'sshare -U --format Account%12 --noheader | sort'", "eval 'sshare | head -2; sshare -l | head -2'")


def scontrol_cases():
    yield commands("scontrol show job", *(f"scontrol show job ${name}" for name in JOBS if name not in ("array", "alone")),
                   "scontrol show job ${array}_3", "scontrol -o show jobid=$held", "scontrol show job 999")
    yield commands(
        "scontrol's other subjects", "scontrol show partition", "scontrol show part short -o", "scontrol show partition none",
        "scontrol show node", "scontrol show node none", "scontrol show step $run.2",
        "scontrol show step $run.7", "scontrol show lic", "scontrol show res", "scontrol write batch_script $run -",
        "eval 'scontrol show config | grep -E \"^(ClusterName|GresTypes|Licenses|MinJobAge|SLURM_VERSION|SelectType) \"'",
        "eval 'scontrol ping | cut -d\" \" -f1,2,4-'", "scontrol show hostnames 'n[01-03,7],x,a[1-2]b[3-4]'",
        "scontrol show hostlist n01,n02,n03,n7,x", "scontrol show hostlistsorted n3,n1,n2", "scontrol hold 999")
    yield case("scontrol update of a running job", r"""
id=$(submit -t 10 --wrap 'sleep 600'); shows $id %t R
for change in TimeLimit=8 TimeLimit=+5 TimeLimit-=2 Name=x Comment=y Partition=short NumCPUs=2 Bogus=1; do
  say scontrol update JobId=$id $change; squeue -h -j $id -o '%j %k %l %P %C'
done
say scontrol suspend $id; shows $id %t S; say scontrol resume $id; shows $id %t R
say scontrol requeuehold $id; shows $id %t PD; squeue -h -j $id -o %t
scancel $id; shows $id %t CA
for change in "JobId=$id Name=z" 'JobId=999 Name=z' JobId=$held Name=z; do say scontrol update $change; done
""")
    yield case("scontrol update of an array, and by name", r"""
id=$(submit -H -J many -a 1-9%2 --wrap true)
say scontrol update JobId=$id ArrayTaskThrottle=4; squeue -h -j $id -o %K
say scontrol update JobName=many Comment=named; squeue -h -j $id -o %k
say scancel "${id}_[3-5]" ${id}_9; squeue -h -r -j $id -S i -o %K
say scancel -n many; squeue -h -j $id
""")
    yield case("scontrol update of nodes and partitions", r"""
say scontrol update NodeName=n1 State=DRAIN
say scontrol update NodeName=n1 State=DRAIN Reason='bad: fan'
sinfo; sinfo -R; sinfo -lR; sinfo -h -t drain -o %T; scontrol show node n1 | grep -oE 'State=\S+|Reason=.*'
id=$(submit -p short --wrap true); await "squeue -h -j $id -o %r | grep -q Node"; squeue -h -j $id -o %r; scancel $id
say scontrol update NodeName=n1 State=RESUME; await '[[ $(sinfo -h -o %t) == mix ]]'
for change in State=DOWN State=DRAIN State=INACTIVE State=UP MaxTime=2:00:00 MaxTime=60 MaxNodes=1 MaxNodes=UNLIMITED Bogus=1; do
  say scontrol update PartitionName=short $change; sinfo -h -p short -o '%a %l %s'
done
say scontrol update PartitionName=none State=UP
""")
    yield case("scancel of steps", r"""
cat >job <<'END'
#!/bin/bash
srun -J trapping bash -c 'trap "echo USR1; exit 5" USR1; touch first; while :; do sleep 0.1; done'
echo "first: $?"
srun -J waiting sh -c 'touch second; exec sleep 600'
echo "second: $?"
END
id=$(submit -t 5 -o out -e /dev/null job)
await "[[ -e first ]] && squeue -h -s $id.0 | grep -q ."
say scancel $id.9; say scancel -s USR1 $id.0
await "[[ -e second ]] && squeue -h -s $id.1 | grep -q ."
say scancel $id.1
recorded $id 'COMPLETED COMPLETED FAILED CANCELLED'
cat out; sacct -n -P -j $id -o ExitCode,DerivedExitCode
say scancel; say scancel 999; say scancel $fine; say scancel -n nothing -u root -t PD
""")


UPDATES = ["TimeLimit=30", "TimeLimit=1-00:00", "TimeLimit=UNLIMITED", "Name=renamed", "JobName=other", "Comment='a b'",
           "Dependency=afterok:$run", "Dependency=afterany:$run:$held", "Dependency=", "NumCPUs=3", "NumNodes=1",
           "MinMemoryNode=500", "Features=big", "Features=", "Gres=gpu:2", "Partition=stopped", "Partition=none", "Nice=9",
           "Account=phys", "Requeue=0", "Licenses=lic:1", "ReqNodeList=n1", "MinTmpDiskNode=50", "StdOut=/tmp/out.%j",
           "WorkDir=/tmp", "MailType=BEGIN", "part=batch", "timel=15"]


def drawn_update(random):
    changes = " ".join(shlex.quote(change) for change in random.sample(UPDATES, 5))
    return rf"""id=$(submit -H -t 20 --wrap true)
for change in {changes}; do
  eval "say scontrol update JobId=$id $change"
  squeue -h -j $id -o '%j|%k|%l|%C|%D|%m|%f|%b|%P|%y|%E|%a|%W|%n|%d|%Z'
done
scontrol show job $id | grep -oE '(Requeue|MailType|StdOut)=\S+' | grep -v slurm-
scancel $id
"""


def letter_format(random, letters):
    widths = ["", "", "9", ".9", ".12", "20"]  # Narrower columns meet more of Slurm's slips.
    return shlex.quote(random.choice("| ,").join(f"%{random.choice(widths)}{letter}" for letter in random.sample(letters, 6)))


def some(random, *choices):
    return " ".join(random.choice(options) for options in choices if random.random() < 0.4)


def drawn_squeue(random):
    options = some(random, ["-h"], ["-r"], ["--noconvert"], ["-p batch", "-p short,stopped"], ["-A bio", "-A phys"],
                   ["-t all", "-t PD", "-t R,CD,F", "-t CA"], ["--me", "-w n1"])
    options += " -n " + random.choice([BATCH_JOBS, BATCH_JOBS, "run,held,array"])
    order = "".join(f"{random.choice(['', '-'])}{letter}," for letter in random.sample("jPtlCu", 2)) + "i"
    # Paths and times are long, and differ between the sides where they are cut.
    return f"say squeue {options} -S {order} -o {letter_format(random, re.sub('[oZ]', '', SQUEUE_LETTERS))}"


def drawn_sinfo(random):
    options = some(random, ["-h"], ["-N"], ["-e"], ["-p batch", "-p short,stopped"], ["-t mix", "-n n1", "-r"])
    return f"say sinfo {options} -o {letter_format(random, SINFO_LETTERS)}"


def drawn_sacct(random):
    options = some(random, ["-n"], ["-p", "-P"], ["-X"], ["-D"], ["--units M", "--units G", "--noconvert"], ["-A bio", "-r batch"])
    ids = ",".join(f"${name}" for name in random.sample(JOBS, 5))
    # Slurm cuts times even in parsable output, and applies --units to ReqNodes.
    fields = [field + random.choice(["", "%-25" if field in ("Eligible", "End", "Start", "Submit") else "%6"])
              for field in random.sample(SACCT_STEADY, 6) if field != "ReqNodes" or "--units" not in options]
    return f"say sacct {options} -j {ids} -o JobID,{','.join(fields)}"


def cases(random, count):
    looking = [*squeue_cases(), *sinfo_cases()]
    looking += [case(f"drawn {draw.__name__[6:]} {number}", draw(random))
                for number in range(count) for draw in [drawn_squeue, drawn_sinfo, drawn_sacct]]
    updates = [case(f"drawn update {number}", drawn_update(random)) for number in range(count // 2)]
    return [*looking, *sacct_cases(), *scontrol_cases(), *updates]


def normalise(text, side):
    text = re.sub(r"(?<=\d{4}-\d\d-\d\d)T[\d:]+", lambda found: re.sub(r"\d", "0", found[0]), text)
    text = re.sub(r"(?m)^\w{3} \w{3} \d\d \d\d:\d\d:\d\d \d{4}$", "NOW", text)
    text = re.sub(r"(?<=RunTime=)\S+|\(IDX:.*?\)", "", text)
    return re.sub(r"(?m)^(field AllocNodes: ALLOC_NODES).*|(AllocNode:Sid=)\S+", r"\1\2", text)


def without_fields(names, keys=""):
    """Hides these fields of listings, and these keys of scontrol's records."""
    fields = re.compile(rf"(?m)^field ({'|'.join(names.split())}): .*\n")
    pairs = re.compile(rf"( *(?<![\w/])({'|'.join(keys.split())})=(Linux .*|\S*))+ ?")

    def hide(text, side):
        lines = fields.sub("", text).splitlines(True)
        kept = [pairs.sub(" ", line).rstrip(" \n") + "\n" if keys and pairs.search(line) else line for line in lines]
        return "".join(new for old, new in zip(lines, kept) if new == old or new.strip())
    return hide


ALLOWED = {
    "Ids of members": lambda text, side: re.sub(
        r"(?<!\d)7\d{3}(?!\d)", lambda found: str(min(int(found[0]), IDS["array"])), text),
    "Slurm's own bookkeeping": without_fields(
        "AccrueTime Reason(?!:.REASON) AllocSID AssocID DBIndex Flags LastSchedEval Layout NodeAddr Port Priority PriorityJobFactor PriorityLong QOSRAW "
        "SubmitLine Version WCKeyID",
        "AccrueTime Priority PriorityJobFactor LastSchedEval Scheduler NodeAddr Port Version OS BootTime SlurmdStartTime LastBusyTime "
        "ResvPorts CPUFreqReq Dist SrunHost:Pid TresPerStep TresPerTask(?==cpu)"),
    "Measurements that are not taken": without_fields(
        r"CPUsLoad FreeMem Disk AveCPUFreq \w+Disk\w+ \w+Pages\w* \w+VMSize\w* MinCPU\w* ConsumedEnergy\w* TRESUsage\w+",
        "CPULoad FreeMem TmpDisk CapWatts CurrentWatts AveWatts ExtSensors\\w+"),
    "Slurm's slips": lambda text, side: re.sub(r"_\d\.out\|", ".out|", text.replace("|INVALID|", "|0:0:0|")),
    "Unavailable nodes": lambda text, side: re.sub("Nodes required for job are DOWN.*|ReqNodeNotAvail.*", "ReqNodeNotAvail", text),
}
