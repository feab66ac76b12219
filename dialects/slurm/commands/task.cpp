#include "dialects/slurm/commands/task.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/slurm/commands/step_gpus.hpp"
#include "os/process.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr size_t kSetupWords = 4;
constexpr int kCannotRun = 2;

std::string variable(const char* name, const std::string& otherwise = "") {
  return os::variable(name).value_or(otherwise);
}

Result<std::string> path_for(const std::string& pattern) {
  const std::string id = variable("SLURM_JOB_ID", variable("DROVER_JOB_NUMBER"));
  std::map<char, std::string> meanings = {
      {'A', variable("DROVER_JOB_NUMBER")},
      {'a', variable("DROVER_ARRAY_INDEX", "4294967294")},
      {'j', id},
      {'J', id + "." + variable("SLURM_STEP_ID")},
      {'s', variable("SLURM_STEP_ID")},
      {'t', variable("SLURM_PROCID")},
      {'n', variable("SLURM_NODEID")},
      {'N', variable("DROVER_NODE")},
      {'u', os::own_account().name},
      {'x', replace_all(variable("DROVER_JOB_NAME"), "/", "_")}};
  for (auto& [letter, value] : meanings) {
    value = literal_template(value);
  }
  return percent_template(lowercase(pattern) == "none" ? "/dev/null" : pattern, meanings)
      .map([](const std::string& path) { return fill_template(path, {}); });
}

bool differs_by(const std::string& pattern, std::string_view letters) {
  const std::string bare = replace_all(pattern, "%%", "");
  for (size_t at = bare.find('%'); at != std::string::npos; at = bare.find('%', at + 1)) {
    if (const size_t letter = bare.find_first_not_of("0123456789", at + 1);
        letter != std::string::npos && letters.find(bare[letter]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

Result<os::Fd> open_output(const std::string& pattern, bool truncates) {
  DROVER_TRY(const std::string path, path_for(pattern));
  // If the folders cannot be made, opening the file fails and names the cause.
  std::error_code ignored;
  std::filesystem::create_directories(os::Path(path).parent_path(), ignored);
  return os::open(path, O_WRONLY | O_CREAT | O_APPEND | (truncates ? O_TRUNC : 0), DEFFILEMODE);
}

/// Sets the variables that say which task this is and where it runs. Tasks are numbered node by
/// node.
void set_task_variables(uint32_t task) {
  const std::string counts = variable("SLURM_STEP_TASKS_PER_NODE");
  uint32_t local = task;
  uint32_t node = 0;
  for (const std::string_view text : split(counts, ',')) {
    if (const uint32_t count = parse_integer<uint32_t>(text).value_or(0); local >= count) {
      local -= count;
      ++node;
    } else {
      break;
    }
  }
  for (const auto& [name, value] : {std::pair("SLURM_PROCID", std::to_string(task)),
                                    {"SLURM_LOCALID", std::to_string(local)},
                                    {"SLURM_NODEID", std::to_string(node)},
                                    {"SLURMD_NODENAME", variable("DROVER_NODE")},
                                    {"SLURM_CPUS_ON_NODE", variable("DROVER_CORES")},
                                    {"SLURM_TASK_PID", std::to_string(::getpid())}}) {
    ::setenv(name, value.c_str(), 1);
  }
}

[[noreturn]] void exec_command(const Arguments& command) {
  ::execvp(command.front().c_str(), os::c_strings(command).data());
  report("error: " + os::failure("run", quote(command.front())).value().message);
  ::_exit(kCannotRun);
}

/// Copies one of a task's output streams line by line, with the task's number before each line.
struct Labeller {
  os::Fd source;
  int target;
  std::string pending;

  void pump(const std::string& label) {
    constexpr size_t kLongestLine = size_t{1} << 16U;
    std::string bytes(kLongestLine, '\0');
    bytes.resize(static_cast<size_t>(
        std::max<ssize_t>(::read(source.get(), bytes.data(), bytes.size()), 0)));
    pending += bytes;
    if ((bytes.empty() || pending.size() > kLongestLine) && !pending.empty() &&
        !pending.ends_with('\n')) {
      pending += '\n';
    }
    std::string lines;
    size_t start = 0;
    for (size_t end = pending.find('\n'); end != std::string::npos;
         start = end + 1, end = pending.find('\n', start)) {
      lines += label + pending.substr(start, end + 1 - start);
    }
    pending.erase(0, start);
    std::ignore = os::write_all(target, "the output", lines);
    source = bytes.empty() ? os::Fd() : std::move(source);
  }
};

Result<int> run_labelled(const Arguments& command) {
  std::array<Labeller, 2> streams = {{{.target = STDOUT_FILENO}, {.target = STDERR_FILENO}}};
  std::array<os::Fd, 2> ends;
  for (size_t i = 0; i < streams.size(); ++i) {
    std::array<int, 2> pipe{};
    DROVER_CHECK(::pipe2(pipe.data(), O_CLOEXEC) == 0 ? Result<>{} : os::failure("make", "a pipe"));
    streams.at(i).source = os::Fd(pipe[0]);
    ends.at(i) = os::Fd(pipe[1]);
  }
  const pid_t child = ::fork();
  DROVER_CHECK(child < 0 ? os::failure("start", command.front()) : Result<>{});
  if (child == 0) {
    ::dup2(ends[0].get(), STDOUT_FILENO);
    ::dup2(ends[1].get(), STDERR_FILENO);
    exec_command(command);
  }
  ends = {};
  // The task gets these signals too, and this process must live on to copy its last output.
  for (const int signal : kSignalNumbers) {
    std::signal(signal, SIG_IGN);
  }
  const size_t width =
      std::to_string(parse_integer<uint32_t>(variable("SLURM_STEP_NUM_TASKS")).value_or(1) - 1)
          .size();
  const std::string label = fmt::format("{:>{}}: ", variable("SLURM_PROCID"), width);
  while (streams[0].source || streams[1].source) {
    std::array items = {pollfd{streams[0].source.get(), POLLIN, 0},
                        pollfd{streams[1].source.get(), POLLIN, 0}};
    ::poll(items.data(), items.size(), -1);
    for (size_t i = 0; i < streams.size(); ++i) {
      items.at(i).revents != 0 ? streams.at(i).pump(label) : void();
    }
  }
  return os::reap(child, true).value_or(1);
}

}  // namespace

Arguments task_command(const TaskSetup& setup, const Arguments& command) {
  Arguments words = {
      os::sibling_program("srun"), std::string(kTaskFlag),    setup.output, setup.error,
      setup.appends ? "a" : "",    setup.has_label ? "l" : ""};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Result<> prepare_files(const TaskSetup& setup) {
  for (const std::string& pattern : {setup.output, setup.error}) {
    DROVER_CHECK(path_for(pattern));
    if (!pattern.empty() && !differs_by(pattern, "tnN")) {
      DROVER_CHECK(open_output(pattern, !setup.appends));
    }
  }
  return {};
}

Result<int> run_task(const Arguments& words) {
  if (words.size() <= kSetupWords) {
    return fail(Fault::invalid, "{} is for srun's own use", kTaskFlag);
  }
  const uint32_t task = parse_integer<uint32_t>(variable("DROVER_TASK_INDEX")).value_or(0);
  set_task_variables(task);
  DROVER_CHECK(hide_other_gpus(task));
  const TaskSetup setup{words[0], words[1].empty() ? words[0] : words[1], !words[2].empty(),
                        !words[3].empty()};
  for (const auto& [stream, pattern] :
       {std::pair(STDOUT_FILENO, setup.output), {STDERR_FILENO, setup.error}}) {
    if (!pattern.empty()) {
      // Only a task's own file is emptied here. A node's file is shared by tasks that start at
      // different times, so it is only appended to.
      DROVER_TRY(const os::Fd file,
                 open_output(pattern, !setup.appends && differs_by(pattern, "t")));
      ::dup2(file.get(), stream);
    }
  }
  const Arguments command(words.begin() + kSetupWords, words.end());
  if (!setup.has_label) {
    exec_command(command);
  }
  return run_labelled(command);
}

}  // namespace drover::frontend::slurm
