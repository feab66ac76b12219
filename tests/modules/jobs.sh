# shellcheck shell=bash disable=SC2016 # The jobs expand their own variables.
# Submits jobs as a user does at a site with modules. Each job adds what `tool` prints to a file.
package=$1
failures=0

# write NAME FIRST_LINE LINE...
write() {
  printf '%s\n' "$2" "exec >>$HOME/seen 2>>$HOME/errors" "${@:3}" >"$1"
  chmod +x "$1"
}

# expect VERSIONS SUBMISSION
expect() {
  local wanted
  # shellcheck disable=SC2086 # Each version is a word.
  wanted=$(printf '%s a, b\n' $1)
  : >seen
  (eval "$2" && drover wait) >errors 2>&1
  if [[ $(<seen) != "$wanted" ]]; then
    ((++failures))
    printf '%s: FAILED: %s\nwanted:\n%s\ngot:\n' "$package" "$2" "$wanted"
    cat seen errors
  fi
}

load=('module load tool/1.0' tool 'module swap tool/1.0 tool/2.0' tool)
write load '#!/bin/bash' "${load[@]}"
write login '#!/bin/bash -l' "${load[@]}"
write source '#!/bin/bash' '. /etc/profile' "${load[@]}"
# This one begins with a module that was loaded when the job was submitted.
write inherit '#!/bin/bash' tool 'module purge' 'command -v tool' 'module load tool/2.0' tool
loaded='module load tool/1.0 &&'

expect '1.0 2.0' 'drover submit load'
expect '1.0 2.0' 'drover submit --clean-env login'
expect '1.0 2.0' "$loaded drover submit inherit"

expect '1.0 2.0' 'qsub load'
expect '1.0 2.0' "$loaded qsub load"
expect '1.0 2.0' 'qsub -S /bin/bash login'
expect '1.0 2.0' "$loaded qsub -V inherit"
write pbsdsh-job '#!/bin/bash' 'module load tool/1.0' 'pbsdsh tool' "pbsdsh $HOME/inherit"
expect '1.0 1.0 2.0' 'qsub pbsdsh-job'

expect '1.0 2.0' 'sbatch load'
expect '1.0 2.0' 'sbatch --export=NONE load'
expect '1.0 2.0' 'sbatch --export=NONE login'
expect '1.0 2.0' "$loaded sbatch inherit"
write srun-job '#!/bin/bash' 'module load tool/1.0' 'srun tool' 'srun -n 1 ./inherit'
expect '1.0 1.0 1.0 2.0' 'sbatch -n 2 srun-job'
expect '1.0 2.0' 'srun ./load'

expect '1.0 2.0' 'bsub <load'
expect '1.0 2.0' 'bsub ./load'
expect '1.0 2.0' "$loaded bsub -L /bin/bash <load"
expect '1.0 2.0' "$loaded bsub <inherit"

grid_engine() { sed "1a #\$ -cwd -S /bin/bash $2" "$1" >"$1.sge" && qsub "$1.sge"; }
expect '1.0 2.0' 'grid_engine load'
expect '1.0 2.0' "$loaded grid_engine load"
expect '1.0 2.0' "$loaded grid_engine inherit -V"

htcondor() { printf 'executable = %s\ngetenv = %s\nqueue\n' "$1" "$2" >job.sub && drover submit job.sub; }
expect '1.0 2.0' 'htcondor load true'
expect '1.0 2.0' 'htcondor source false'
expect '1.0 2.0' "$loaded htcondor inherit true"

sed -n '/Save this as `tools.sh`/,/^With/{/^```sh/,/^```$/{/^```/!p}}' \
  "$(dirname "$0")/../../docs/users/guide.md" >tools.sh
conda create --quiet --yes --offline --prefix "$HOME/.conda/envs/analysis" >/dev/null
drover wait "$(drover submit --output recipe tools.sh)"
if [[ $(<recipe) != $'1.0 a, b\nanalysis' ]]; then
  ((++failures))
  echo "$package: FAILED: the guide's recipe printed: $(<recipe)"
fi

((failures == 0)) && echo "$package: passed"
