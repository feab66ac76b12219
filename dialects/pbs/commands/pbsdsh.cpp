#include <algorithm>
#include <set>

#include "client/streams/posix/launcher.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/program.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kPbsdshHelp =
    R"(Usage: pbsdsh [-u] [-c N | -n SLOT | -h NODE] [-s] [-v] PROGRAM [ARG...]
Inside a job, runs a copy of PROGRAM in each of the job's slots, starting in your home.
  -u one copy on each node   -c in the first N   -n in that slot, from 0   -h once, on that node
  -s one after another   -v say when each ends
Tasks always get this environment, with PBS_VNODENUM, and their output comes here (-E, -e, -o).
The exit status is the highest of theirs.
)";

using Tasks = std::vector<TaskLaunch::Task>;

Result<Tasks> narrow(Tasks tasks, const Option& option) {
  if (option.letter == 'h') {
    const auto found = std::ranges::find(tasks, option.value, &TaskLaunch::Task::node);
    if (found == tasks.end()) {
      return fail(Fault::invalid, "{} is not one of this job's nodes", quote(option.value));
    }
    return Tasks{*found};
  }
  const size_t least = option.letter == 'c' ? 1 : 0;
  const auto number = parse_integer<size_t>(option.value);
  if (!number || *number < least || *number >= tasks.size() + least) {
    return fail(Fault::invalid, "{} takes a number from {} to {} in this job", option.place, least,
                tasks.size() + least - 1);
  }
  tasks.resize(*number + 1 - least);
  return option.letter == 'c' ? tasks : Tasks{tasks.back()};
}

Result<Tasks> choose_tasks(const std::vector<Option>& options) {
  DROVER_TRY(const std::vector<std::string> slots, own_slots());
  Tasks tasks;
  std::set<std::string> nodes;
  for (const std::string& node : slots) {
    if (nodes.insert(node).second || !last_value(options, 'u')) {
      tasks.push_back({static_cast<uint32_t>(tasks.size()), node});
    }
  }
  std::vector<Option> choices;
  std::ranges::copy_if(options, std::back_inserter(choices), [](const Option& option) {
    return std::string_view("chn").find(option.letter) != std::string::npos;
  });
  if (choices.size() > 1) {
    return fail(Fault::conflict, "give only one of -c, -h and -n");
  }
  return choices.empty() ? tasks : narrow(std::move(tasks), choices.front());
}

Result<int> pbsdsh(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "+c:e:Eh:n:osuv"));
  if (words.operands.empty()) {
    return fail(Fault::invalid, "name a program to run");
  }
  DROVER_TRY(const Tasks tasks, choose_tasks(words.options));
  int highest = 0;
  TaskLaunch launching{.tasks = tasks,
                       .arguments = words.operands,
                       .directory = os::own_account().home,
                       .on_end = [&](uint32_t task, int32_t code) {
                         highest = std::max(highest, code);
                         if (code != 0 || last_value(words.options, 'v')) {
                           report(fmt::format("task {} exit status {}", task, code));
                         }
                       }};
  if (!last_value(words.options, 's')) {
    return launch(launching).map([&] { return highest; });
  }
  for (const TaskLaunch::Task& task : tasks) {
    launching.tasks = {task};
    DROVER_CHECK(launch(launching));
  }
  return highest;
}

}  // namespace

constexpr Program kPbsdsh{"pbsdsh", kPbsdshHelp, pbsdsh};

}  // namespace drover::frontend::pbs
