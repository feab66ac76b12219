#!/bin/bash
# Cylc over sbatch and qsub. A job that is killed outright can send no message, so Cylc learns of
# its end only by polling with squeue or qstat.
set -euo pipefail

# Debian 12's Cylc does not start as it is installed. It needs Python 3.10, which is this script's
# argument. It also imports pyuv, which Debian lacks, but uses it only to scan for workflows. This
# test does not do that, so an empty module is enough.
python=$1
modules=$("$python" -c 'import site; print(site.getusersitepackages())')
mkdir -p "$modules" ~/bin
"$python" -c 'import site; print(*site.getsitepackages(), "/usr/lib/python3/dist-packages", sep="\n")' >"$modules/debian.pth"
printf '#!/bin/bash\nPYTHONPYCACHEPREFIX=~/bytecode exec %q /usr/bin/cylc "$@"\n' "$python" >~/bin/cylc
chmod +x ~/bin/cylc
PATH=~/bin:$PATH
printf 'export PATH=%q\n' "$PATH" >~/.bash_profile
touch "$modules/pyuv.py"
printf 'Metadata-Version: 1.0\nName: pyuv\nVersion: 1.4.0\n' >"$modules/pyuv.egg-info"

# Like Torque's, the plain qstat shows a job that has ended, which Cylc takes for a live one.
export DROVER_PBS_PRO=1

mkdir -p ~/.cylc/flow ~/cylc-run/trial
cat >~/.cylc/flow/global.cylc <<'END'
[scheduler]
    [[host self-identification]]
        method = hardwired
        host = localhost
[platforms]
    [[slurm]]
        hosts = localhost
        install target = localhost
        job runner = slurm
    [[pbs]]
        hosts = localhost
        install target = localhost
        job runner = pbs
END
cat >~/cylc-run/trial/flow.cylc <<'END'
[scheduler]
    [[events]]
        stall timeout = PT0S
        abort on stall timeout = True
[task parameters]
    on = slurm, pbs
[scheduling]
    [[graph]]
        R1 = """
            square => total
            broken<on>:fail & endless<on>:fail
        """
[runtime]
    [[root]]
        execution time limit = PT10M
    [[square]]
        platform = slurm
        script = echo $((3 * 3 * SLURM_CPUS_PER_TASK)) >~/work/square
        [[[directives]]]
            --cpus-per-task = 2
    [[total]]
        platform = pbs
        script = echo $(($(cat ~/work/square) + PBS_NP)) >~/work/total
        [[[directives]]]
            -l nodes = 1:ppn=2
    [[broken<on>]]
        script = """
            until grep -q CYLC_JOB_INIT_TIME "$CYLC_TASK_LOG_ROOT.status"; do sleep 0.1; done
            kill -9 $$
        """
        execution polling intervals = PT10S
        submission polling intervals = PT10S
    [[endless<on>]]
        script = touch ~/work/$CYLC_TASK_NAME.began; sleep 600
    [[broken_slurm, endless_slurm]]
        platform = slurm
    [[broken_pbs, endless_pbs]]
        platform = pbs
END

cylc play --no-detach trial &
trap 'kill $! || true' EXIT
until [[ -s total && -e endless_slurm.began && -e endless_pbs.began ]]; do
  kill -0 $!
  sleep 1
done
cylc kill 'trial//1/endless_*'
wait $!
trap - EXIT
[[ $(cat total) == 20 ]]
drover wait || true
(($(drover jobs --state cancelled | grep -c endless) == 2))
