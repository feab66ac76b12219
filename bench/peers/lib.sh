# shellcheck shell=bash
# Functions shared by every script in this folder.

# No single wait may take longer, in seconds.
readonly patience=240

say() { echo "$*" >&2; }
die() { say "error: $*"; exit 1; }

# Repeats a command until it succeeds.
await() {
  local end=$((SECONDS + patience))
  until "$@" &>/dev/null; do
    ((SECONDS < end)) || die "timed out on: $*"
    sleep 0.02
  done
}

# Prints the processes that share the network namespace of process $1.
namespace_pids() {
  local proc
  for proc in /proc/[0-9]*; do
    if [[ $proc/ns/net -ef /proc/$1/ns/net ]]; then echo "${proc#/proc/}"; fi
  done
}

listening() { [[ -n $(ss -Hltn "sport = :$1") ]]; }

pids_named() {
  local pid
  for pid in $(namespace_pids $$); do
    if grep -sqxE "$1" "/proc/$pid/comm"; then echo "$pid"; fi
  done
}

# Times are whole microseconds, read without a fork.
start_clock() { started=${EPOCHREALTIME/./}; }
# shellcheck disable=SC2034 # The callers read it.
read_clock() { elapsed=$((${EPOCHREALTIME/./} - started)); }
seconds() { printf '%d.%06d' $(($1 / 1000000)) $(($1 % 1000000)); }

# Prints the median of the numbers on the standard input, or the lower of the two in the middle.
median() { sort -g | awk '{value[NR] = $1} END {print value[int((NR + 1) / 2)]}'; }

median_in() { awk -F '\t' -v name="$2" '$1 == name {print $2}' "$1" | median; }

# print_medians DIR TITLE=NAME TITLE=NAME prints a table with a column for each DIR/NAME.figures. A
# line of such a file has a figure's name, a tab, and one round's value.
print_medians() {
  local name left=$1/${2##*=}.figures right=$1/${3##*=}.figures
  echo "| Work | ${2%=*} | ${3%=*} |"
  echo "|---|--:|--:|"
  while read -r name; do
    echo "| $name | $(median_in "$left" "$name") | $(median_in "$right" "$name") |"
  done < <(awk -F '\t' '!seen[$1]++ {print $1}' "$left")
}

# The path goes unquoted into the peers' configuration files.
check_scratch() {
  [[ $1 =~ ^[[:alnum:]/._+-]+$ ]] || die "SCRATCH_DIR may hold only letters, digits and /._+-"
}

# in_cluster SCRIPT DIR COMMAND... runs a command as a client of the cluster in DIR. Some peers store
# the submitter's environment with each job, so it is kept small.
in_cluster() {
  # shellcheck disable=SC2016 # The inner shell expands its own arguments.
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    bash -c 'eval "$1"; shift; exec $PEER_ENTER "$@"' - "$("$1" env "$2")" "${@:3}"
}
