# shellcheck shell=bash
# Completes drover's commands and options from its own --help, and other words from the cluster.

_drover_words() {
  local current=$1 previous=$2 command=() word help
  local commands='/^\(Commands\|Administration\|Subcommands\):$/,/^$/s/^  \([a-z]\+\) .*/\1/p'
  help=$(drover --help)
  for word in "${@:3}"; do
    sed -n "$commands" <<<"$help" | grep -qxF -- "$word" || break
    command+=("$word")
    help=$(drover "${command[@]}" --help)
  done
  case $current:$previous:${command[*]} in
    -*) sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p' <<<"$help" ;;
    *:--queue:*) _drover_column queues ;;
    *:--state:*) printf '%s\n' queued held waiting running suspended exiting succeeded failed cancelled ;;
    *:--by:*) printf '%s\n' user group account queue qos ;;
    *:--period:*) printf '%s\n' day week month ;;
    *:--os:*) printf '%s\n' linux windows ;;
    *:'web revoke') _drover_column web tokens ;;
    *:drain | *:resume | *:abandon | *:remove) _drover_column nodes ;;
    *:why | *:steps | *:logs | *:wait | *:cancel | *:hold | *:release | *:requeue | *:alter) _drover_column jobs --user "$(id -un)" ;;
    *) sed -n "$commands" <<<"$help" ;;
  esac
}

# A key must not hang on a server that is away, or on a million jobs.
_drover_column() { timeout 2 drover "$@" 2>/dev/null | awk 'NR > 1 { print $1 } NR > 500 { exit }'; }

_drover() {
  local word
  COMPREPLY=()
  while read -r word; do
    if [[ $word == "$2"* ]]; then COMPREPLY+=("$word"); fi
  done < <(_drover_words "$2" "$3" "${COMP_WORDS[@]:1:COMP_CWORD-1}")
}

complete -o default -F _drover drover
