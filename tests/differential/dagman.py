"""DAGMan's files: what each node runs with, how often and in which order, and how it ends."""

from frame import Case

PEER = "htcondor"
SLOTS = 8
DROVER_UP = ["--mem", "8G"]
DROVER_FILES = {}
ALLOWED = {}

# `run` waits for x.dag to end, and prints each node's state and then what each node ran. `ahead`
# says whether all that one node ran came before all that another ran.
COMMON = r"""
sed -i "s|TRACE|$PWD/trace|; s|TOP|$PWD|" $(find . -name note); touch trace
run() { if submit; then states | sort; sort -s -k1,1 trace; else echo refused; fi; }
ahead() { echo "$1 $2: $(cut -d' ' -f1 trace | grep -xF -e "$1" -e "$2" | uniq | xargs)"; }
"""
PRELUDE = {
    # DAGMan refuses a log whose path starts with /tmp, and finds its file's mistakes once it runs.
    "original": COMMON + r"""
export _CONDOR_DAGMAN_USER_LOG_SCAN_INTERVAL=1 _CONDOR_DAGMAN_DEFAULT_NODE_LOG=/.$PWD/nodes.log
submit() {
  printf '\nNODE_STATUS_FILE status\n' >>x.dag
  condor_submit_dag x.dag >&2 && condor_wait x.dag.dagman.log >&2 && [ -e status ]
}
states() {
  awk -F'[ ";]+' '$2 == "Node" { node = $4 }
    $2 == "NodeStatus" { print node, $4 == 5 ? "succeeded" : $4 == 6 ? "failed" : "never ran" }' status |
    grep -vE "^($(awk '$NF == "DONE" { printf "%s|", $2 }' x.dag)_condor_join.*) "
}
""",
    "drover": COMMON + r"""
submit() { drover submit --campaign "${PWD##*/}" x.dag >&2 && { drover wait --campaign "${PWD##*/}" >&2 || :; }; }
describe='
import collections, json, sys
steps = collections.defaultdict(list)
for job in json.load(sys.stdin):
    steps[job["step"]].append(job["state"])
for node in (step for step in steps if "+" not in step):
    states = steps.get(node + "+POST", steps[node])
    has_run = set(steps.get(node + "+PRE", steps[node])) != {"cancelled"}
    print(node, "succeeded" if set(states) == {"succeeded"} else "failed" if has_run else "never ran")'
states() { drover jobs --all --json --campaign "${PWD##*/}" | python3 -c "$describe"; }
""",
}


def normalise(text, side):
    return text


# It notes its node, its folder and its arguments. An argument such as ends=1,KILL,0 says how it
# ends each time that it runs as this part of this node.
NOTE = r"""#!/bin/bash
node=$1 part=$2
runs=$(grep -c "^$node $part " TRACE)
echo "$node $part .${PWD#TOP} $(shift 2; printf '[%s]' "$@")" >>TRACE
for word; do
  case $word in
    ends=*) IFS=, read -ra ends <<<"${word#*=}"; end=${ends[runs]:-${ends[-1]}} ;;
    show=*) echo "$node saw $(cat "${word#*=}")" >>TRACE ;;
    slowly) sleep 2; echo "$node over" >>TRACE ;;
  esac
done
case ${end:-0} in [A-Z]*) kill -s "$end" $$ ;; *) exit "${end:-0}" ;; esac
"""


def text_of(lines):
    return lines.replace("; ", "\n") + "\n"


def submit_file(lines="", arguments="$(a)", queue="queue"):
    return text_of(f"executable = note; {lines}; arguments = $(JOB) job {arguments}; {queue}")


def dag(name, lines, script="run", files=None):
    given = {"note": NOTE, "a.sub": submit_file(), "x.dag": text_of(lines)}
    return Case(name, script, given | (files or {}), timeout=240)


def jobs(names):
    return "".join(f"JOB {name} a.sub; " for name in names)


def ordered(edges):
    return "run; " + "; ".join(f"ahead {parent} {child}" for parent, child in edges)


PRE = "note $JOB pre $RETRY $MAX_RETRIES"
POST = "note $JOB post $RETRY $RETURN"
SEVERAL = {"n.sub": submit_file(arguments="$(a)", queue="queue 3")}
WIDE = [[f"{side}{number}" for number in range(33)] for side in "PC"]

FIXED = [
    dag("a diamond", jobs("ABCD") + 'VARS B a="slowly"; PARENT A CHILD B C; PARENT B C CHILD D',
        ordered(["AB", "AC", "BD", "CD"])),
    dag("a failure", jobs("ABCD") + 'VARS A a="ends=3"; PARENT A CHILD B; PARENT B CHILD C'),
    dag("letter case", 'job A a.sub; JoB a a.sub; vars A A="1"; parent A child a; retry all_nodes 1; '
        "script pre A note $job pre $Node $retry $max_retries", ordered(["Aa"])),
    dag("commands before their nodes", f'PARENT A CHILD B; VARS B a="z"; SCRIPT PRE B {PRE}; ' + jobs("BA"),
        ordered(["AB"])),
    dag("continued lines", 'JOB A \\;   a.sub;   # no \\; JOB B a.sub; VARS A a="x\\;   y \\;  z"; '
        'VARS B b="1" \\; # a="3" \\;  a="2"'),
    dag("line ends of Windows", 'JOB A a.sub\r; VARS A \\\r;  a="1"\r; SCRIPT PRE A note A pre x\r'),
    dag("names", jobs(["a.b-c:e", "x{y}", "12"]) + f'JOB Q "a b.sub"; SCRIPT PRE ALL_NODES {PRE}',
        files={"a b.sub": submit_file()}),
    dag("quotes in variables", jobs("ABC") + r'''VARS A a = "'x  y' \"\"q\"\" z\\w"; VARS B a="'  v  '"b=""; '''
        r'''VARS C a="$(JOB) $(job) $(RETRY) $(DAG_NODE_NAME) $(b) {x}" b="later"''',
        files={"a.sub": text_of('executable = note; arguments = "$(JOB) job $(a)"; queue')}),
    dag("variables before and after the file", jobs("ABCD") + 'VARS A a="v" c="1"; VARS B PREPEND a="v" c="1"; '
        'VARS C APPEND a="v" c="1"; VARS D APPEND a="$(a)+"',
        files={"a.sub": submit_file("a = $(a)file; if defined c; b = set; endif", "$(a) $(b)")}),
    dag("a variable that is given again", jobs("ABC") + 'VARS A a="1" a="2"; VARS B a="1"; VARS B A="$(a)2"; '
        'VARS C APPEND a="last"; VARS C PREPEND a="first"'),
    dag("variables as commands", 'JOB A b.sub; VARS A +Col="\\"red\\"" My.N="3" executable="note" '
        'arguments="A job $$([Col]) $$([N]) $$([DAGNodeName])"', files={"b.sub": "queue\n"}),
    dag("a count from a variable", 'JOB A a.sub; VARS A APPEND n="2"',
        files={"a.sub": submit_file("n = 1", queue="queue $(n)")}),
    dag("all nodes", jobs("AB") + 'VARS A a="own"; VARS ALL_NODES a="all"; VARS B a="own"; JOB C a.sub; FINAL F a.sub; '
        f"SCRIPT PRE A note A early; SCRIPT PRE ALL_NODES {PRE}; RETRY A 5; RETRY ALL_NODES 2; RETRY B 3"),
    dag("a script's words", "JOB A a.sub; SCRIPT PRE A note A pre x$JOB \"a b\" 'c' {d} # e"),
    dag("retries", jobs("AB") + 'VARS A a="$(RETRY) ends=1,KILL,0"; VARS B a="$(RETRY) ends=2"; RETRY ALL_NODES 2'),
    dag("retries with scripts", f'JOB A a.sub; VARS A a="$(RETRY) ends=3,0"; RETRY A 3; SCRIPT PRE A {PRE} ends=0,1,0; '
        f"SCRIPT POST A {POST} ends=1,0"),
    dag("retries unless an exit", jobs("ABCDEF") + 'RETRY ALL_NODES 2 UNLESS-EXIT 3; VARS A a="ends=1,3"; '
        f'VARS B a="ends=3"; SCRIPT POST B {POST} ends=4,3; SCRIPT PRE C {PRE} ends=3; VARS D a="ends=KILL"; '
        'RETRY D 1 UNLESS-EXIT -9; VARS E a="ends=KILL"; RETRY E 1 UNLESS-EXIT 9; VARS F a="ends=3"; RETRY F 1'),
    dag("scripts that a signal ends", jobs("AB") + f"RETRY ALL_NODES 1 UNLESS-EXIT -9; SCRIPT PRE A {PRE} ends=KILL; "
        f"SCRIPT POST B {POST} ends=KILL"),
    dag("the last word is POST's", jobs("ABCDE") + f'SCRIPT POST ALL_NODES {POST}; VARS A a="ends=3"; '
        f'VARS B a="ends=KILL"; SCRIPT POST C {POST} ends=1; PARENT A B CHILD D; PARENT C CHILD E'),
    dag("a PRE script that fails", jobs("AB") + f"SCRIPT PRE A {PRE} ends=2; SCRIPT POST A {POST}; PARENT A CHILD B"),
    dag("POST reads the output of each try", "JOB A e.sub; RETRY A 1; SCRIPT POST A note A post show=out ends=1,0",
        files={"e.sub": text_of("executable = /bin/echo; arguments = try $(RETRY); output = out; queue")}),
    dag("POST reads the files of each try", "JOB A e.sub; RETRY A 1; SCRIPT POST A note A post show=made ends=1,0",
        files={"make": '#!/bin/sh\necho "$1" >made; exit 1\n',
               "e.sub": text_of("executable = make; arguments = $(RETRY); should_transfer_files = YES; queue")}),
    dag("files that earlier steps make", "JOB A make.sub; JOB B use.sub; PARENT A CHILD B; SCRIPT PRE B prepare; "
        "SCRIPT POST B note B post show=new/out", files={
            "make": "#!/bin/sh\nprintf '#!/bin/sh\\ncat - extra\\n' >program; chmod +x program\n",
            "prepare": "#!/bin/sh\nmkdir new; echo in >new/in; echo extra >new/extra\n",
            "make.sub": text_of("executable = make; should_transfer_files = YES; queue"),
            "use.sub": text_of("executable = program; initialdir = new; input = in; output = out; "
                               "should_transfer_files = YES; transfer_input_files = extra; queue")}),
    dag("retries in the submit file", "JOB A r.sub; RETRY A 1; JOB B r.sub; SCRIPT POST B note B post",
        files={"r.sub": submit_file("max_retries = 1", "ends=1")}),
    dag("folders", f"JOB A a.sub DIR d; SCRIPT PRE A {PRE}; SCRIPT POST A ../{POST}", files={
        "d/note": NOTE, "d/more": "a = included\n", "d/x.dat": "", "y.dat": "",
        "d/a.sub": submit_file("include : more", "$(a) $(SUBMIT_FILE) $(Item)", "queue matching *.dat")}),
    dag("nodes without a job", f"JOB A none.sub NOOP; SCRIPT PRE A {PRE}; SCRIPT POST A {POST}; JOB B a.sub DONE; "
        f"SCRIPT PRE B {PRE}; JOB C a.sub; PARENT A B CHILD C", ordered(["AC"])),
    dag("several jobs with scripts", "JOB A n.sub; JOB B a.sub; JOB C a.sub; PARENT C CHILD A; PARENT A CHILD B; "
        f"SCRIPT PRE A {PRE}; SCRIPT POST A note $JOB post", ordered(["CA", "AB"]), SEVERAL),
    dag("several jobs that never run", 'JOB A n.sub; JOB B n.sub; JOB C a.sub; VARS C a="ends=1"; PARENT C CHILD A; '
        f"SCRIPT PRE B {PRE} ends=1; SCRIPT POST ALL_NODES note $JOB post ends=1", files=SEVERAL),
    dag("a final node", jobs("ABC") + 'FINAL F a.sub; VARS A a="ends=1"; VARS B a="slowly"; PARENT A B CHILD C; '
        f'VARS F a="last"; SCRIPT PRE F {PRE}; SCRIPT POST F {POST}', ordered(["AF", "BF"])),
    dag("a category in order of priority", jobs("ABCD") + 'VARS ALL_NODES a="slowly"; PRIORITY C 5; PRIORITY A -2; '
        "PRIORITY D +1; CATEGORY ALL_NODES c; MAXJOBS c 1", "run; cut -c1 trace | xargs"),
    dag("a priority is not handed down", jobs("AB") + "PRIORITY A 5; PARENT A CHILD B",
        files={"a.sub": submit_file(arguments="$$([JobPrio])")}),
    dag("many parents of many children", "".join(f"JOB {name} a.sub NOOP; " for name in WIDE[0][1:] + WIDE[1][1:])
        + jobs(["P0", "C0"]) + f'VARS P0 a="slowly"; PARENT {" ".join(WIDE[0])} CHILD {" ".join(WIDE[1])}',
        ordered([("P0", "C0")])),
]
REFUSED = ["NODE B a.sub", "JOB A a.sub", "JOB B a.sub # no", "JOB a+b a.sub", "JOB Child a.sub", "JOB B a.sub DONE NOOP",
           "PARENT A CHILD B", "PARENT A", "VARS A a=1", 'VARS A a="\\n"', 'VARS A queued="1"', "RETRY A -1",
           "RETRY A 1 UNLESS-EXIT", "PRIORITY A high", "FINAL F a.sub; RETRY F 1", "FINAL F a.sub; PARENT A CHILD F",
           "FINAL F a.sub; FINAL G a.sub", "SCRIPT PRE A"]


def drawn_dag(random, name):
    def ends():
        return "ends=" + ",".join(random.choice(["0"] * 6 + ["1", "3", "KILL"]) for _ in range(3))

    nodes = "ABCDEF"[:random.randint(3, 6)]
    edges = [a + b for a in nodes for b in nodes if a < b and random.random() < 0.35]
    lines = [f"JOB {node} a.sub" for node in nodes] + [f"PARENT {a} CHILD {b}" for a, b in edges]
    for node in [*nodes, "ALL_NODES"]:
        choices = [f'VARS {node} a="$(RETRY) {ends()}"', f"SCRIPT PRE {node} {PRE} {ends()}",
                   f"SCRIPT POST {node} {POST} {ends()}", f"PRIORITY {node} {random.randint(-3, 3)}",
                   f"RETRY {node} {random.randint(0, 2)}" + random.choice(["", " UNLESS-EXIT 3"]), f"CATEGORY {node} c"]
        lines += [line for line in choices if random.random() < 0.4]
    lines.append(f"MAXJOBS c {random.randint(1, 2)}")
    if random.random() < 0.4:
        lines.append("FINAL Z a.sub")
        edges += [node + "Z" for node in nodes]
    random.shuffle(lines)
    return dag(name, "; ".join(lines), ordered(edges))


def cases(random, count):
    refused = [dag(f"refused: {lines}", "JOB A a.sub; " + lines) for lines in REFUSED]
    return FIXED + refused + [drawn_dag(random, f"drawn {number}") for number in range(count)]
