"""Grid Engine's scripts and its qsub, under Son of Grid Engine and under Drover."""

import re
import shlex
import socket

from frame import Case

PEER = "gridengine"
SLOTS = 16
DROVER_FILES = {"drover.toml": 'default_queue = "batch"\n[queues.batch]\n[queues.long]\n[queues.unix]\n'}

# `state` and `ending` ask each side's own commands, and answer in the same words.
COMMON = r"""
export GIVEN='by the submitter' MAIL=/var/mail/someone TZ=UTC
submit() { qsub -terse -N job "$@" | tail -1 | cut -d. -f1 | grep . || kill $$; }
reaches() { await "[[ \$(state $1) == $2 ]]"; echo "$2"; }
ends() { await "[[ \$(state $1) == ended ]]"; echo "ended with $(ending "$1")"; }
# Prints both of a command's streams, each with its name.
replies() { "$@" >.out 2>.err; echo "[$?]"; sed 's/^/out: /' .out; grep -v '^qsub: ' .err | sed 's/^/err: /'; }
refuses() { if qsub -terse -h "$@" >.out 2>&1; then echo "accepted: $*"; qdel "$(tail -1 .out | cut -d. -f1)" >.out; else echo "refused: $*"; fi; }
show() { for file; do echo "--- $file"; cat "$file"; done; }
"""
PRELUDE = {
    "original": COMMON + r"""
export HOME=~root
state() {
  case $(qstat | awk -v id="$1" '$1 == id {print $5; exit}') in
    '') echo ended ;; E*) echo halted ;; h*) echo held ;; *q*) echo queued ;; *r) echo running ;; *) echo changing ;;
  esac
}
ending() { await "qacct -j $1 >.account 2>&1"; awk '$1 == "exit_status" {code = $2} END {print code}' .account; }
""",
    "drover": COMMON + r"""
field() { drover jobs --all --json "$1" | grep -o "\"$2\":[^,]*" | head -1 | cut -d: -f2 | tr -d '"'; }
state() {
  case $(qstat -f "$1" | awk '$1 == "job_state" {print $3; exit}') in
    H) echo held ;; Q | W) echo queued ;; R) echo running ;;
    C) if [[ $(field "$1" exit_code) == 100 ]]; then echo halted; else echo ended; fi ;;
    *) echo changing ;;
  esac
}
ending() { field "$1" exit_code; }
""",
}

# What a job sees. The limits are the soft ones.
PROBE = r"""
env | grep -v '^_=' | sort
echo "directory $(pwd), umask $(umask), $# arguments: $(printf '<%s>' "$@")"
awk '/cpu time|file size|stack size/ && !/core/ {print $2, $4}' /proc/$$/limits
echo "script is \$0: $([ "$JOB_SCRIPT" = "$0" ] && echo yes), scratch: $(ls -A "$TMP" | grep -vx 'machines\|pe_hostfile')"
if [ -n "$PE_HOSTFILE" ]; then cat "$PE_HOSTFILE"; fi
echo "input: $(cat)"
echo 'to standard error' >&2
"""

SIGNAL_LOGGER = r"""#!/bin/bash
for signal in TERM INT USR1 USR2; do trap "echo got $signal; exit 7" $signal; done
echo started
sleep 100
"""


def job(directives, body=PROBE, first_line="#!/bin/bash\n"):
    return first_line + "".join(f"#$ {line}\n" for line in directives) + body


def probe(name, directives, options="", arguments="", files=None, first_line="#!/bin/bash\n"):
    """Runs PROBE, and shows every file that it writes here or in the home directory."""
    unique = "j" + re.sub(r"\W+", "_", name)
    script = f"""
        mkdir -p logs sub
        replies qsub -sync y {options} {unique} {arguments} | sort
        for file in $(find . ~ -maxdepth 2 -type f \\( -name '{unique}.[oe]*' -o -name 'out*' \\) | sort); do
          show "$file"
        done
    """
    return Case(name, script, {unique: job(directives, first_line=first_line), "data": "some input\n", **(files or {})})


def what_a_job_sees():
    yield probe("defaults", [])
    yield probe("arguments", ["-cwd"], arguments="'a  b' '$HOME' '*' -N ''")
    yield probe("array", ["-cwd -t 2-7:2 -tc 1"])
    yield probe("array of one", ["-cwd -t 3"])
    yield probe("array with colons", ["-cwd -t 1:2"])
    yield probe("array backwards", ["-cwd -t 2-1"])
    yield probe("variables", ["-cwd -v A=1,GIVEN,MISSING,NSLOTS=7", '-v A=2,C=$HOME -v B="x y"'])
    yield probe("all variables", ["-cwd -V -v OTHER=added"])
    yield probe("parallel", ["-cwd -pe smp 3 -P lab -A account -l h_stack=4M,h_cpu=0:2:0,h_fsize=10m"])
    yield probe("soft limits", ["-cwd -pe mpi 2 -l s_stack=2M,h_stack=4M,s_cpu=50,h_cpu=60,s_fsize=1M,h_fsize=2M"])
    yield probe("later limit wins", ["-cwd -l h_stack=8M", "-l h_stack=4M,"], "-l h_cpu=INFINITY")
    yield probe("paths", ["-cwd -o out.$JOB_NAME.$USER.$TASK_ID.$OTHER -e logs -i data"])
    yield probe("braces in a path", ["-cwd -j y -o :out.${JOB_NAME}"])
    yield probe("paths from home", ["-o ~/ -e $HOME"])
    yield probe("working directory", ["-j yes -o out"], "-wd $PWD/sub")
    yield probe("command line wins", ["-cwd -j y -o out.script -q long"], "-j n -o out.line")
    yield probe("clear", ["-t 1-2 -j y -v A=1", "-clear -cwd"])
    yield probe("comments", ["-cwd # it's a comment", "-o out.a#b -j y\n  #$ -t 1-2\n#$-v A=a\\b\ntrue\n#$ -v LATE=1"])
    yield probe("options file", ["-v A=script"], "-@ options", files={"options": "# Mine.\n-cwd -j y\n-v B=file\n"})
    yield probe("default requests", ["-v A=script"], files={".sge_request": "-cwd -v A=default,B=default\n"})
    yield probe("other prefix", ["-t 1-2\n#% -cwd -v A=1"], "-C '#%'")
    yield probe("queues", ["-cwd -q lo*", "-soft -l arch=other -hard -l arch=lx*"])
    yield probe("context", ["-cwd -ac a=b -js 5 -R y -p -5 -m n -M $USER@mail -r y -w e"])


def interpreters():
    report = 'echo "$(basename "$(readlink /proc/$$/exe)") $SHELL $#"; greet; echo "$PRIVATE"\n'
    profile = 'greet() { echo hello; }; PRIVATE="not exported"\n'
    files = {"plain": job([], report, ""),
             "bash": job([], report),
             "bash_named": job(["-S /bin/bash"], report, "#!/bin/sh\n"),
             "sh_named": job(["-S /bin/sh"], report, ""),
             "flags": job(["-S /bin/bash"], "false\necho goes on\n", "#!/bin/bash -e\n"),
             "perl_named": job(["-S /usr/bin/perl"], 'print "perl $ENV{JOB_NAME} @ARGV\\n";\n', ""),
             "perl": job(["-q unix"], 'print "perl @ARGV\\n";\n', "#!/usr/bin/perl\n"),
             "obeys_flags": job(["-q unix"], "echo starts\nfalse\necho goes on\n", "#!/bin/bash -e\n"),
             "tcsh": job(["-S /bin/tcsh"], 'set words = ($*)\necho $#words $SHELL\n'),
             "main": job([], "(return 0 2>/dev/null) || echo runs as a program\n")}
    yield Case("interpreters", f"""
        echo {shlex.quote(profile)} > ~/.profile
        for script in {' '.join(files)}; do qsub -cwd -sync y -o $script.log -e errors $script a b >/dev/null & done
        wait; show *.log; rm ~/.profile
    """, files, alone=True)
    yield Case("commands", r"""
        replies qsub -cwd -sync y -j y -o log -b y echo '$JOB_SCRIPT' 'a  b' '|' tr a-z A-Z
        replies qsub -cwd -sync y -j y -o log -b y -shell no /bin/echo '$JOB_SCRIPT' 'a  b'
        echo 'echo $JOB_NAME "$@"' | replies qsub -cwd -sync y -j y -o log -- x y
        show log
    """)


def replies():
    quiet = "-o /dev/null -j y"
    yield Case("replies", f"""
        replies qsub {quiet} -N first job
        replies qsub {quiet} -t 2-9:3 job
        replies env DROVER_QSUB=gridengine qsub -o /dev/null -e /dev/null job
        replies qsub {quiet} -terse job | sed 's/: [0-9]*$/: ID/'
        replies qsub {quiet} -terse -t 4 job | sed 's/: [0-9]*\\./: ID./'
        replies qsub terse | sed 's/: [0-9]*$/: ID/'
        replies qsub -w v job
        id=$(submit -cwd -j y -o log -b y echo '$JOB_ID'); ends $id; [[ $(<log) == $id ]] && echo same id
    """, {"job": job([], "true\n"), "terse": job([f"-terse {quiet}"], "true\n")})
    yield Case("sync", f"""
        replies qsub -sync y {quiet} -b y exit 3
        replies qsub -sync y {quiet} -b y kill -TERM '$$'
        replies qsub -sync y {quiet} -t 1-3 -tc 1 -N sum -b y 'exit $((SGE_TASK_ID - 1))'
        replies qsub sync
    """, {"sync": job([f"-sync y {quiet}"], "exit 4\n")})
    yield Case("interrupted sync", """
        qsub -sync y -N sleeper -cwd -j y -o log -b y 'echo $JOB_ID >id; sleep 100' >/dev/null & await '[[ -s id ]]'
        kill $!; await "[[ \\$(state $(<id)) == ended ]]"; echo cancelled
    """)
    yield Case("now", f"""
        replies qsub -now y {quiet} -b y true
        id=$(submit {quiet} -b y sleep 100); reaches $id running
        replies qsub -now y {quiet} -q batch -pe smp {SLOTS} -b y true; qdel $id >.out
    """, alone=True)
    yield Case("qstat -j", f"""
        id=$(submit -h -cwd {quiet} -N detailed -t 1-4 -b y true)
        for name in $id detailed; do
          qstat -j $name | grep -E '^(=|owner|account|cwd|job_name|job-array)'
        done
        qrls $id >.out; while qstat -j $id >.out 2>&1; do sleep 0.1; done
        replies qstat -j $id | sed "s/$id/ID/"
    """)
    yield Case("refusals", "\n".join(f"refuses {options} job" for options in [
        "-j oe -cwd", "-r maybe", "-p 5000", "-t 1-x", "-q nowhere", "-l nothing=1", "-l h_rt=soon", "-pe smp many",
        "-m x", "-a tomorrow", "-nothing", "-hold_jid 99999", "-hold_jid nobody", "-hold_jid 0", "-t 1-3 -tc 0",
        "-p 1024", "-pe smp 1,2", "-pe smp -2", "-binding pe linear:1", "-l h_rt=1::", "-l h_rt=0:90:100",
        "-l mem_free=1.5g", "-l mem_total=1M", "-q batch,long", "-q '*@*'", "-c n", "-wd /not/yet",
    ]), {"job": job([], "true\n")})


def endings():
    files = {"logger": SIGNAL_LOGGER}
    for name, options in [("time limit", "-l h_rt=2"), ("notice at the time limit", "-l h_rt=2 -notify"),
                          ("soft time limit", "-l s_rt=2"), ("both time limits", "-l s_rt=2,h_rt=100")]:
        yield Case(f"signal: {name}", f"""
            ends $(submit -cwd -o log -e errors {options} logger); show log
        """, files)
    for options in ["", "-notify"]:
        yield Case(f"signal: qdel {options}", f"""
            id=$(submit -cwd -o log -e errors {options} logger); await 'grep -qs started log'
            reaches $id running; qdel $id >.out; ends $id; show log
        """, files)
    yield Case("more memory than mem_free", """
        ends $(submit -cwd -o log -e errors -l mem_free=10M hog); show log
    """, {"hog": "#!/bin/sh\nhead -c 50M /dev/zero | tail -c 50M | { sleep 4; wc -c; }\n"})
    yield Case("exit code 99", r"""
        ends $(submit -cwd -o log -e errors -b y 'echo $RESTARTED; [ $(wc -l <log) = 3 ] || exit 99'); show log
    """)
    yield Case("appending", "echo old >log; ends $(submit -cwd -j y -o log -b y echo new); show log")
    yield Case("holds", r"""
        id=$(submit -h -cwd -j y -o log -b y echo ran); state $id; qrls $id >.out; ends $id; show log
        id=$(submit -a 203701010000 -b y true); state $id; qdel $id >.out
        ends $(submit -a 200101010000 -cwd -j y -o log -b y true)
    """)


def dependencies():
    prelude = r"""
        run() { submit -cwd -o log -e errors "${@:1:$#-1}" -b y "${!#}"; }
        gated='until [ -e go ]; do sleep 0.1; done'
    """
    for name, ending in [("success", "exit 0"), ("failure", "exit 1"), ("signal", "kill -KILL \\$\\$")]:
        yield Case(f"dependency on a {name}", prelude + f"""
            parent=$(run -N parent_{name} "$gated; echo parent; {ending}"); reaches $parent running
            by_id=$(run -hold_jid $parent,99999 'echo child'); by_name=$(run -hold_jid 'parent_{name[:3]}*' 'echo child')
            state $by_id; state $by_name; touch go; ends $parent; ends $by_id; ends $by_name
            ends $(run -hold_jid $parent 'echo late'); show log
        """)
    yield Case("dependency on a deleted job", prelude + """
        parent=$(run -h 'echo parent'); child=$(run -hold_jid $parent 'echo child'); qdel $parent >.out
        ends $child; show log
    """)
    yield Case("dependency on exit code 100", prelude + """
        parent=$(run "$gated; exit 100"); child=$(run -hold_jid $parent 'echo child'); touch go
        reaches $parent halted; ends $(run 'echo bystander'); echo "successor: $(state $child)"
        show log; qdel $child $parent >.out
    """)
    yield Case("dependency of members", prelude + r"""
        parent=$(run -t 1-2 "[ \$SGE_TASK_ID = 1 ] || $gated; echo parent \$SGE_TASK_ID")
        child=$(run -t 1-2 -hold_jid_ad $parent 'echo child $SGE_TASK_ID; touch go; ! grep -q "parent 2" log || touch done')
        await '[[ -e done && $(wc -l <log) == 4 ]]'; show log
    """)


# Each group is a choice of ways to say one thing. An option may be in the script or on the command line.
OPTION_GROUPS = [
    ["-cwd", "-cwd", "-wd $PWD/sub"],
    ["-j y", "-j n", "-j yes"],
    ["-o out", "-o ./", "-o 'out.$JOB_NAME.$TASK_ID'", "-o $PWD/logs/", "-o /dev/null"],
    ["-e out.errors", "-e $PWD/logs", "-e 'out.$HOSTNAME.errors'"],
    ["-i $PWD/data", "-i /dev/null"],
    ["-t 1-2", "-t 5-9:4", "-t 7", "-t 1-4:2"],
    ["-pe smp 2", "-pe mpi 3", "-pe smp 1", "-pe mpi 2-2"],
    ["-q batch", "-q long", "-q 'l*'", "-q 'long@*'", "-l qname=long"],
    ["-l h_rt=0:10:0", "-l h_rt=600,s_rt=500", "-l s_rt=:10:", "-l h_rt=INFINITY"],
    ["-l h_cpu=100", "-l s_cpu=0:1:30", "-l h_cpu=100,s_cpu=80"],
    ["-l h_stack=16M", "-l s_stack=4M", "-l h_stack=8000k", "-l h_stack=INFINITY"],
    ["-l h_fsize=1G", "-l s_fsize=5m", "-l h_fsize=2g,s_fsize=1g"],
    ["-l mem_free=100M", "-l vf=200m", "-l h_rss=300M"],
    ["-V", "-v GIVEN", "-v A=1,B=", "-v 'A=two words',MISSING", "-V -v OTHER=added"],
    ["-S /bin/bash", "-S /bin/sh"],
    ["-P lab", "-A account", "-A account -P lab"],
    ["-notify", "-r y", "-r n", "-p -10", "-R y", "-m n", "-hold_jid nobody", "-ac key=value", "-hard"],
]


def drawn(random, number):
    groups = [OPTION_GROUPS[0], *random.sample(OPTION_GROUPS[1:], random.randint(3, 8))]
    directives, options = [], []
    for option in [random.choice(group) for group in groups]:
        (options if "$PWD" in option or random.random() < 0.4 else directives).append(option)
    # Members that share a file must not write at the same time.
    case = probe(f"drawn {number}", directives + ["-tc 1"] * any(one.startswith("-t ") for one in directives + options),
                 " ".join(options), random.choice(["", "one", "'a b' c"]),
                 first_line=random.choice(["#!/bin/bash\n", "#!/usr/bin/env bash\n", "#!/bin/bash -l\n", ""]))
    case.name += f": {' '.join(options)} | {' '.join(directives)}"
    return case


def cases(random, count):
    return [*what_a_job_sees(), *interpreters(), *replies(), *endings(), *dependencies(),
            *(drawn(random, number) for number in range(count))]


def normalise(text, side):
    text = text.replace("$SIDE/home" if side == "drover" else "/root", "$HOME")
    text = re.sub(rf"\b{re.escape(socket.gethostname().split('.')[0])}\b", "localhost", text)
    text = re.sub(r"(job |job-array |Job |JOB_ID=|\.[oe])\d+", r"\1ID", text)
    for scratch in re.findall(r"^TMP=(.*)$", text, re.MULTILINE):
        text = text.replace(scratch, "$TMP")
    text = re.sub(r"(?<=\S)//", "/", text)
    # Each side has its own folder of commands, and its own place for the job's files.
    return re.sub(r"^(SGE_O_PATH|JOB_SCRIPT|PE_HOSTFILE)=.+$", r"\1=set", text, flags=re.MULTILINE)


def without_variables(names):
    return lambda text, side: re.sub(rf"^({names})=.*\n", "", text, flags=re.MULTILINE)


ALLOWED = {
    "Installation variables": without_variables(
        "ARC|SGE_(ARCH|BINARY_PATH|CELL|ROOT|JOB_SPOOL_DIR|QMASTER_PORT|EXECD_PORT)|DRMAA_PREFIX"),
    "Root's variables": without_variables("TMPDIR|ENVIRONMENT"),
    "Exit code 100": lambda text, side: text.replace("successor: held" if side == "original" else "successor: ended",
                                                     "successor: does not run"),
    "Bash for sh": without_variables("SHLVL"),
    "PATH after the profile": without_variables("PATH"),
    "Drover's variables": without_variables(
        r"(DROVER|OMPI|PRTE|I_MPI|HYDRA)_\w+|COBALT_NODEFILE|\w+_VISIBLE_DEVICES"),
}
