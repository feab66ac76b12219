#include "dialects/condor/job/launch.hpp"

#include <memory>

namespace drover::frontend::condor {
namespace {

/// Each step takes its own arguments, and passes the rest to the next. A line "- NAME" in the list
/// of given files keeps that file from being copied back.
constexpr std::string_view kLauncher = R"(#!/bin/sh
fail() { echo "drover: $*" >&2; exit 1; }
copy() {
  scheme=${1%%://*}
  case $scheme in
    http | https | ftp | file)
      if [ "$1" = "$2" ]; then curl -fsSL -o "./$3" "$1"; else curl -fsS -T "./$2" "$1"; fi ;;
    *) "drover-transfer-$scheme" "$2" "$3" ;;
  esac </dev/null >&2 || fail "cannot copy $2 to $3"
}
leave_out() { [ ! -f .condor-results ] || printf '%s\n' "- $1" >>.condor-results; }
run() {
  case $1 in
    download) copy "$2" "$2" "$3"; leave_out "$3"; shift 3; run "$@" ;;
    upload)
      trap : TERM
      (shift 3; run "$@")
      status=$?
      [ -e "$2" ] || [ $status = 0 ] || exit $status
      copy "$3" "$2" "$3"; leave_out "$2"; exit $status ;;
    upload-changes)
      trap : TERM
      stamps() { find -L . -maxdepth 1 -type f -printf '%T@ %s %f\n'; }
      given=$(stamps)
      (shift 2; run "$@")
      status=$?
      stamps | while IFS= read -r line; do
        name=${line#* * }
        printf '%s\n' "$given" | grep -qxF "$line" || copy "$2/$name" "$name" "$2/$name"
      done || exit
      exit $status ;;
    repeat)
      while (shift 2; run "$@"); status=$?; [ $status = "$2" ]; do :; done
      exit $status ;;
    contain)
      shift
      IFS='
'
      set -f
      exec $DROVER_CONTAINER_COMMAND "$@" ;;
    exec) shift; exec "$@" ;;
  esac
}
run "$@"
)";

}  // namespace

void Launch::download(const std::string& url, const std::string& name) {
  steps_.insert(steps_.end(), {"download", url, name});
}

void Launch::upload(const std::string& name, const std::string& url) {
  steps_.insert(steps_.end(), {"upload", name, url});
}

void Launch::upload_changes(const std::string& folder_url) {
  steps_.insert(steps_.end(), {"upload-changes", folder_url});
}

void Launch::repeat_on(int64_t exit_code) {
  steps_.insert(steps_.end(), {"repeat", std::to_string(exit_code)});
}

void Launch::finish(const std::vector<std::string>& command, Draft& draft) const {
  std::vector<std::string>& arguments = draft.spec.command.arguments;
  std::optional<Container>& container = draft.spec.command.container;
  // An image's own program may need no argument, but a job needs a command.
  if (!steps_.empty() || (container && container->uses_entry_point)) {
    static const auto kScript = std::make_shared<const std::string>(kLauncher);
    draft.script = kScript;
    arguments = steps_;
    arguments.emplace_back(container ? "contain" : "exec");
    if (container) {
      container->is_entered_by_script = true;
    }
  }
  arguments.insert(arguments.end(), command.begin(), command.end());
  draft.spec.command.fills_arguments = true;
}

}  // namespace drover::frontend::condor
