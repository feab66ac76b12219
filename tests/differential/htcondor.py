"""HTCondor's submit files: what their jobs see, which files come back, and how they end."""

import re

from frame import Case

PEER = "htcondor"
SLOTS = 8
DROVER_UP = ["--mem", "8G"]
DROVER_FILES = {"host.toml": 'properties = ["hassite", "rack=7", "cooling=water"]\n[resources]\nwidgets = 4\n'}

# `submit` prints whether a file is accepted. `states` waits until each of its jobs has ended, or is
# held after the given number of starts, and prints what the status commands say. `matches` says
# whether the node meets a requirement.
COMMON = r"""
export SEED=given
echo before >edited  # HTCondor replaces only a file that the job's owner has made.
lines() { find . -type f ! -name '.*.drover-*' | sort | xargs -r -d '\n' grep -H ''; }
before=$(lines)
files() { lines | grep -vxFf <(echo "$before"); }
run() { submit "$@" job.sub && states "${STARTS:-0}"; files; }
"""
PRELUDE = {
    "original": COMMON + r"""
HOST=localhost RELEASE=$(. /etc/os-release; echo "$VERSION_ID")
submit() { ids=$(condor_submit -terse "$@" | cut -d. -f1) && [ -n "$ids" ] && echo accepted || ! echo refused; }
states() {
  while [ -n "$(condor_q $ids -af "JobStatus == 5 && NumJobStarts >= $1" | grep false)" ]; do sleep 0.5; done
  for command in condor_q condor_history; do
    $command $ids -af ClusterId ProcId 'NumJobStarts' 'JobStatus == 5 ? strcat("held:", HoldReasonCode)
      : JobStatus == 3 ? "removed" : ExitBySignal ? strcat("signal:", ExitSignal) : strcat("exit:", ExitCode)'
  done | sort -k1,1n -k2,2n | cut -d' ' -f3-
}
remove() { condor_rm $ids >&2; }
matches() { [ -n "$(condor_status -constraint "PartitionableSlot && (${1//TARGET./})" -af Name)" ]; }
""",
    "drover": COMMON + r"""
HOST=$(hostname -s) RELEASE=$(. /etc/os-release; echo "$VERSION_ID")
submit() { ids=$(drover submit "${@: -1}" "${@:1:$#-1}") && echo accepted || ! echo refused; }
describe='
import json, sys
for job in json.load(sys.stdin):
    how = {"exited": "exit:%(exit_code)s", "signalled": "signal:%(signal)s", "cancelled": "removed"}
    state = "held" if job["state"] == "held" else how.get(job["reason"], "failed:%(reason)s") % job
    print(job["attempts"], state)'
states() {
  while drover jobs --members $ids | grep -qwE 'queued|waiting|running|exiting'; do sleep 0.2; done
  drover jobs --all --members --json $ids | python3 -c "$describe"
}
remove() { drover cancel $ids >&2; }
matches() { printf 'executable = /bin/true\nrequirements = %s\nqueue\n' "$1" >m.sub; drover submit --dry-run m.sub >&2; }
""",
}


def normalise(text, side):
    return re.sub(r"^(\d+ held):(3|15)$", r"\1", text, flags=re.MULTILINE)


def without_variables(pattern):
    return lambda text, side: re.sub(rf"^\S+:({pattern})=.*\n", "", text, flags=re.MULTILINE)


def failed_for_held(text, side):
    causes = {"held:46": "time_limit", "held:12": "stage_out"}
    return re.sub("|".join(causes), lambda found: "failed:" + causes[found[0]], text)


ALLOWED = {
    "Login variables": without_variables(
        r"HOME|USER|LOGNAME|SHELL|PATH|HOSTNAME|(DROVER|COBALT|HYDRA|I_MPI|OMPI|PRTE)_\w+"),
    "HTCondor's own variables": without_variables(
        r"_CONDOR_(ANCESTOR_\d+|BIN|CHIRP_CONFIG|JOB_PIDS|SLOT)|_CHIRP_\w+"),
    "Failed, not held": failed_for_held,
}

# The scratch folder's name differs from run to run, so the job replaces it itself.
SHOW = """#!/bin/bash
{
  printf 'arguments:'; printf '[%s]' "$@"; echo
  echo "program=$0"; echo "directory=$(pwd -P)"; echo "input=$(cat)"
  [ "$PWD" != "$_CONDOR_SCRATCH_DIR" ] ||
    find . -mindepth 1 ! -name '.*' ! -name '_condor_*' ! -name 'out*' ! -name 'err*' ! -name 'drover*' | sort
  [ -z "$DETAILS" ] || { env -u PWD -u SHLVL -u _ | sort; ulimit -c; ulimit -s; umask
    grep -E '^(ProcId|RequestCpus|RequestMemory|Colour) ' "$_CONDOR_JOB_AD" | sort; }
} | sed "s|$_CONDOR_SCRATCH_DIR|SCRATCH|g"
"""
WORK = """#!/bin/bash
mkdir -p made/deep; echo a >a.txt; echo b >b.txt; echo c >made/c.txt; echo d >made/deep/d.txt; echo h >.hidden
[ ! -e edited ] || echo changed >edited
exit "${1:-0}"
"""
# Each start ends in the next of the ways that the arguments list.
ATTEMPTS = """#!/bin/bash
echo start >>starts; shift $(($(wc -l <starts) - 1)) 2>/dev/null
case ${1:-0} in [A-Z]*) kill -s "$1" $$ ;; *) exit "${1:-0}" ;; esac
"""
FILES = {"show": SHOW, "work": WORK, "attempts": ATTEMPTS, "data/one": "1\n", "data/sub/two": "2\n",
         "more/three": "3\n", "rows": "a, 1 2\n#b 3\n", "x.dat": "", "y.dat": "",
         "common.inc": "word = included\n"}


def job(name, lines, script="run", program="show", files=None):
    text = f"executable = {program}\noutput = out$(Process)\n" + lines.replace("; ", "\n") + "\n"
    if not re.search(r"^queue", text, re.MULTILINE | re.IGNORECASE):
        text += "queue\n"
    return Case(name, f"# {lines!r}\n{script}", FILES | {"job.sub": text} | (files or {}), timeout=60)


STAGED = "should_transfer_files = YES; "

LANGUAGE = {
    "both kinds of arguments": '''arguments = a \\"b\\" 'c d' {x}; queue; arguments = "a ""b"" 'c ''d' ''"; queue''',
    "macros": "a = 1; A = $(a)2; b1 = z; i = 1; arguments = $(a) $(b$(i)) $(no:some thing) $(no:a-b) $(DOLLAR)(a) $ENV(SEED) $ENV(NO) $ENV(NO:x)",
    "numbers": "n = 3+4; x = 2.7; arguments = $INT(n) $INT(Process,%03d) $REAL(x,%.2f) $INT(x) $EVAL(n) $$([$(Process)+1]); queue 2",
    "an index with zeros": "arguments = $INT(Step,%03d) $(Row) $RANDOM_INTEGER(4,4) $RANDOM_CHOICE(z,z); queue 2",
    "choices": "l = a, b,c; s = abcdef; arguments = $CHOICE(Process,l) $CHOICE(1,x,y) $SUBSTR(s,1,-1) $SUBSTR(s,-2); queue 2",
    "conditions": "x = 1; if ! defined x; arguments = a; elif $(x); if version > 99.0; arguments = b; else; arguments = c; endif; else; arguments = d; endif",
    "includes": "include : common.inc; include ifexist : absent; include command : echo more = run; arguments = $(word) $(more)",
    "long values": "arguments = a \\; # b \\; c; queue; arguments @=end; d; e; @end; queue",
    "lists": "arguments = $(x) $(Row) $(Step); queue 1 + 1 x in [1::2] (p, q r s)",
    "rows": "arguments = $(x) - $(y); queue x,y from rows",
    "rows in the file": "v = z; arguments = $(x) - $(y); queue x y from (; 1 $(v); # no; 2, 3 4; )",
    "a command's rows": "arguments = $(Item); queue from seq 2 |",
    "patterns": "arguments = $(Item) $Fn(Item); queue matching *.dat x* data/s*",
    "a command as a variable": "queue arguments in (a b)",
    "attributes' spellings": "Args = a; RequestCpus = 2; get_env = SE*; environment = DETAILS=1; +Colour = \"red\"; request_memory = 256",
    "the slot's amounts": "request_cpus = 1 + 1; request_memory = max({128, 128 * RequestCpus}); request_disk = 1 MB; request_widgets = 1; arguments = $$(Cpus) $$(Memory)",
    "the environment": STAGED + '''request_memory = 128; environment = "DETAILS=1 A='x y' E= OMP_NUM_THREADS=7 S=$$(CondorScratchDir)/s"''',
    "limits": "request_memory = 128; core_size = 4096; stack_size = 4194304; environment = DETAILS=1;A=1 B=2",
    "a starting directory": "initialdir = data; input = one; error = out0",
    "staged inputs": STAGED + "input = rows; transfer_input_files = data/one, data/sub, more/, data/sub/",
    "relative paths": STAGED + "preserve_relative_paths = true; transfer_input_files = data/sub/two, more",
    "a file by its URL": STAGED + "transfer_input_files = file://$ENV(PWD)/data/one",
    "a hold": "hold = true",
}
OUTPUTS = {
    "changed files": "transfer_input_files = edited, rows",
    "listed files": "transfer_output_files = a.txt, made/c.txt, made/deep",
    "a folder's contents": "transfer_output_files = made/",
    "no files": 'transfer_output_files = ""',
    "renamed files": 'transfer_output_remaps = "a.txt = more/r$(Process).txt;absent=x"',
    "listed and renamed files": 'transfer_output_files = a.txt, made/c.txt; transfer_output_remaps = "c.txt = more/c2"',
    "a renamed file in a folder": 'transfer_output_files = made; transfer_output_remaps = "made/c.txt = more/c2"',
    "a renamed file in a folder's contents": 'transfer_output_files = made/; transfer_output_remaps = "c.txt = more/c2"',
    "outputs' relative paths": "preserve_relative_paths = true; transfer_output_files = made/deep/d.txt",
    "a missing output": "transfer_output_files = absent",
    "files after a failure": "arguments = 3",
    "files only after a success": "arguments = 3; success_exit_code = 0; max_retries = 0; when_to_transfer_output = ON_SUCCESS; transfer_output_files = a.txt",
}
FAILED = "(ExitBySignal == True) || (ExitCode != 0)"
POLICIES = {
    "a signal": "arguments = USR1",
    "retries": "arguments = 1 KILL 2 3; max_retries = 2",
    "retries until a code": "arguments = 1 7 1; max_retries = 5; retry_until = 7",
    "another code for success": "arguments = 0 4 0; success_exit_code = 4",
    "running until success": "arguments = 1 SEGV 0; on_exit_remove = (ExitBySignal == False) && (ExitCode == 0)",
    "a hold after a failure": f"arguments = 2; on_exit_hold = {FAILED}",
    "checkpoints": "arguments = 85 85 0; checkpoint_exit_code = 85",
}
REFUSED = ["requirements = a b", "queue 2 # two", "error : stop", "include : absent", "arguments = $INT(none)",
           "initialdir = absent", "universe = standard", "if what; endif", "queue x in (a; b)", "a-b = c"]
TRAP = """#!/bin/bash
trap 'echo INT >caught; exit' INT; trap 'echo TERM >caught; exit' TERM; trap 'echo USR1 >caught; exit' USR1
echo >ready; while :; do sleep 0.2; done
"""

TERMS = ['OpSys == "LINUX"', 'OpSys =?= "WINDOWS"', 'TARGET.Arch != "INTEL"', 'Arch == "x86_64"',
         'OpSysMajorVer == $RELEASE', "OpSysMajorVer > $RELEASE", "7 < OpSysMajorVer", 'OpSysName == "Debian"',
         'OpSysAndVer == "Debian$RELEASE"', 'OpSysAndVer =?= "CentOS7"', 'regexp("^Deb", OpSysAndVer)',
         'Machine == "$HOST"', 'Machine =!= "other.example.org"', 'regexp("^(gpu[0-9]|$HOST)", Machine)',
         'stringListMember(Machine, "a, b")', "TotalMemory >= 4096", "TotalMemory * 1024 > 9000000",
         "TotalCpus >= 8", "TotalCpus > 8", "HasSite", "HasSite =?= false", "Missing", "Missing =!= true",
         "Missing != 3", 'Missing != "x"', "isUndefined(Missing)", "Rack =?= undefined", "Rack >= 7.5", "Rack == 7",
         'Cooling == "Water"', 'Cooling != "air"', 'member(Cooling, {"air", "oil"})', "CUDACapability >= 7.0", "true"]


def requirement(random, depth=2):
    if depth == 0 or random.random() < 0.2:
        return random.choice(TERMS)
    form = random.choice(["({} && {})", "({} || {})", "!({})", "(({}) =?= true)", "(({}) == false)",
                          "ifThenElse({}, {}, {})", "isUndefined({})"])
    return form.format(*(requirement(random, depth - 1) for _ in range(3)))


def requirements_case(name, expressions):
    quoted = (text.replace('"', '\\"') for text in expressions)
    return Case(name, "".join(f'matches "{text}"; echo $? \'{plain}\'\n' for text, plain in zip(quoted, expressions)))


def arithmetic(random, depth=2):
    if depth == 0:
        return random.choice(["0", "1", "2", "7", "2.5", "true", "undefined", '"a"', '"A"'])
    form = random.choice([f"({{}} {sign} {{}})" for sign in "+ - * / % < >= == != =?= =!= && || ?:".split()]
                         + ["({} ? {} : {})", "int({})", "ceiling({})", "isUndefined({})", "(!{})"])
    return form.format(*(arithmetic(random, random.randrange(depth)) for _ in range(3)))


def drawn_macros(random):
    lines = [f"e{i} = {arithmetic(random)}" for i in range(20)]
    uses = [f"$EVAL(e{i})" for i in range(20)]
    for i in range(10):
        lines.append(f"f{i} = " + random.choice(["/a/b/c.tar.gz", "a/b/c", "x/y/z/.rc", "x/y/z.d/"]))
        uses.append(f"[$F{random.choice(['', 'p', 'd', 'dd'])}{random.choice(['', 'n', 'x', 'nx', 'b'])}(f{i})]")
    return "; ".join(lines + ["arguments = " + " ".join(uses)])


def drawn_files(random):
    choices = [["transfer_input_files = " + ", ".join(random.sample(["edited", "data", "more/three", "rows"], 2))],
               ["transfer_output_files = " + ", ".join(random.sample(["a.txt", "b.txt", "made", "made/deep/d.txt"], 2))],
               ['transfer_output_remaps = "a.txt = more/a2;b.txt=b$(Process)"'], ["preserve_relative_paths = true"],
               ["arguments = 1"], ["error = err", "error = out0"]]
    return STAGED + "; ".join(random.choice(group) for group in choices if random.random() < 0.5)


def drawn_policy(random):
    endings = " ".join(random.choice(["0", "1", "2", "7", "KILL", "USR1"]) for _ in range(3))
    choices = [["max_retries = 1", "max_retries = 2"], ["retry_until = 2", "retry_until = ExitCode =?= 7"],
               ["on_exit_remove = ExitBySignal || ExitCode != 1", "on_exit_remove = !ExitBySignal || NumJobStarts > 1"],
               ["on_exit_hold = ExitCode =?= 7", "on_exit_hold = ExitBySignal && ExitSignal == 9"]]
    return "; ".join([f"arguments = {endings} 0"] + [random.choice(group) for group in choices if random.random() < 0.6])


def cases(random, count):
    fixed = [job(name, lines) for name, lines in LANGUAGE.items()]
    fixed += [job(name, STAGED + lines, program="work") for name, lines in OUTPUTS.items()]
    fixed += [job(name, lines, program="attempts") for name, lines in POLICIES.items()]
    fixed += [job(f"refused: {lines}", lines) for lines in REFUSED]
    fixed += [
        requirements_case("each term of a requirement", TERMS),
        job("a requirement on a running job", 'requirements = HasSite && Rack > 3 && Memory >= RequestMemory'),
        job("a macro from the command line", "arguments = $(x:none)", "run x=given"),
        job("a program without its mode", STAGED, "chmod -x show; run"),
        job("a program on the node", STAGED + "transfer_executable = false; arguments = a", program="/bin/echo"),
        job("holds that are released", f"arguments = 1 1 1 1; on_exit_hold = {FAILED}; periodic_release = "
            "NumJobStarts < 2 && time() - EnteredCurrentStatus > 1", "STARTS=2 run", "attempts"),
        job("a time limit", "arguments = 100; allowed_job_duration = 2", "STARTS=1 run", "/bin/sleep"),
        job("the signal to end", "kill_sig = SIGUSR1; want_graceful_removal = true",
            "submit job.sub; await '[ -e ready ]'; remove; await '[ -s caught ]'; states 9; files", "trap", {"trap": TRAP}),
    ]
    drawn = []
    for number in range(count):
        name = f"drawn {number}"
        drawn.append([lambda: requirements_case(name, [requirement(random) for _ in range(15)]),
                      lambda: job(name, drawn_macros(random)),
                      lambda: job(name, drawn_files(random), program="work"),
                      lambda: job(name, drawn_policy(random), program="attempts")][number % 4]())
    return fixed + drawn
