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
