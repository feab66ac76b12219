#!/bin/bash
# Cromwell over sbatch and qsub. One workflow uses both, since Cromwell is slow to start.
set -euo pipefail

here=$(dirname "$0")
printf '{"trial.folder": "%s"}' "$PWD" >inputs.json
jar=$(dirname "$(command -v cromwell)")/../share/cromwell/cromwell.jar
java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dconfig.file="$here/cromwell.conf" -jar "$jar" \
  run "$here/cromwell.wdl" --inputs inputs.json >cromwell.log &
trap 'kill $! || true; grep -v "stopped\|Shut" cromwell.log | tail -n 45' EXIT

has_seen_ends() { (($(grep -c 'trial\.\(broken\|total\).* to Done' cromwell.log) == 3)); }
until [[ -e slurm.began && -e torque.began ]] && has_seen_ends; do
  kill -0 $!
  sleep 1
done
[[ $(cat total) == 10 ]]
[[ $(cat cromwell-executions/trial/*/call-broken_*/execution/rc | xargs) == '3 3' ]]

kill -TERM $!
if wait $!; then exit 1; fi
drover wait || true
(($(drover jobs --state cancelled | grep -c endless) == 2))
trap - EXIT
