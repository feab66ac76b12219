#include "agent/steps/posix/task_io.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "client/streams/posix/terminals.hpp"
#include "core/base/text.hpp"

namespace drover::steps {
namespace {

constexpr size_t kLongestLine = size_t{1} << 16U;
constexpr Bytes kMostUnsentOutput = kibibytes(256);

os::Fd copy_of(const os::Fd& file) { return os::Fd(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace

Result<TaskStreams> TaskIo::connect(const TaskPlan& task) {
  if (program_->terminal && task.number == 0) {
    return connect_terminal();
  }
  TaskStreams streams;
  DROVER_TRY(streams.standard[0],
             task.input.empty() ? input_.add_pipe() : os::open(task.input, O_RDONLY));
  DROVER_TRY(streams.standard[1], connect_output(task.number, task.output, false));
  DROVER_TRY(streams.standard[2], connect_output(task.number, task.error, true));
  return streams;
}

Result<TaskStreams> TaskIo::connect_terminal() {
  DROVER_TRY(frontend::PseudoTerminal terminal,
             frontend::open_terminal(program_->terminal.value()));
  input_.add_reader(copy_of(terminal.master));
  add_source({copy_of(terminal.master)});
  terminal_ = std::move(terminal.master);
  terminal_held_open_ = std::move(terminal.held_open);
  return TaskStreams{.standard = {copy_of(terminal_held_open_), copy_of(terminal_held_open_),
                                  copy_of(terminal_held_open_)},
                     .is_terminal = true};
}

Result<os::Fd> TaskIo::connect_output(uint32_t task, const std::string& path, bool is_error) {
  if (!path.empty() && !files_.contains(path)) {
    // If the folders cannot be made, opening the file fails and names the cause.
    std::error_code ignored;
    std::filesystem::create_directories(os::Path(path).parent_path(), ignored);
    DROVER_TRY(
        files_[path],
        os::open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | (program_->appends ? 0 : O_TRUNC),
                 DEFFILEMODE));
  }
  if (!path.empty() && program_->label_width == 0) {
    return copy_of(files_[path]);
  }
  Source source{.task = task, .is_error = is_error, .path = path};
  DROVER_TRY(os::Fd task_end, frontend::make_pipe(source.pipe, false));
  add_source(std::move(source));
  return task_end;
}

void TaskIo::add_source(Source source) {
  const int descriptor = source.pipe.get();
  sources_by_task_.emplace(source.task, descriptor);
  sources_[descriptor] = std::move(source);
}

void TaskIo::add_descriptors(std::vector<pollfd>& descriptors) const {
  input_.add_descriptors(descriptors);
  if (coordinator_->unsent() < kMostUnsentOutput) {
    for (const auto& [descriptor, source] : sources_) {
      descriptors.push_back({descriptor, POLLIN, 0});
    }
  }
}

void TaskIo::advance(std::span<const pollfd> polled) {
  for (const pollfd& item : polled) {
    const auto found = item.revents != 0 ? sources_.find(item.fd) : sources_.end();
    if (found != sources_.end() && !read(found->second) && !found->second.pipe) {
      sources_.erase(found);
    }
  }
  input_.write();
  tell_of_input();
}

bool TaskIo::read(Source& source) {
  std::array<char, kLongestLine> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t got = ::read(source.pipe.get(), buffer.data(), buffer.size());
  if (got < 0 && errno == EAGAIN) {
    return false;
  }
  if (got <= 0) {
    source.pipe = {};
  }
  source.unfinished_line.append(buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0)));
  pass_on(source, got <= 0);
  return got > 0;
}

void TaskIo::pass_on(Source& source, bool is_final) {
  std::string& text = source.unfinished_line;
  const size_t whole_lines = text.rfind('\n') + 1;
  const bool holds_back =
      program_->keeps_lines_whole && !is_final && text.size() - whole_lines < kLongestLine;
  std::string rest = holds_back ? text.substr(whole_lines) : "";
  text.resize(text.size() - rest.size());
  std::string bytes = std::exchange(text, std::move(rest));
  if (bytes.empty()) {
    return;
  }
  if (program_->label_width > 0) {
    const std::string label = fmt::format("{:>{}}: ", source.task, program_->label_width);
    bytes.resize(bytes.size() - (bytes.ends_with('\n') ? 1 : 0));
    bytes = label + replace_all(bytes, "\n", "\n" + label) + "\n";
  }
  if (source.path.empty()) {
    coordinator_->send(Message(Output{source.is_error, std::move(bytes)}));
  } else if (const Result<> written = os::write_all(files_[source.path].get(), source.path, bytes);
             !written) {
    failure_ = written.error();
  }
}

void TaskIo::drain(Source& source) {
  // This many reads take all that a pipe can hold. Anything more is from a process that lives on.
  constexpr int kMostReads = 16;
  for (int reads = 0; reads < kMostReads && read(source); ++reads) {
  }
  pass_on(source, true);
}

void TaskIo::drain(uint32_t task) {
  while (const auto entry = sources_by_task_.extract(task)) {
    if (const auto found = sources_.find(entry.mapped()); found != sources_.end()) {
      drain(found->second);
      if (!found->second.pipe) {
        sources_.erase(found);
      }
    }
  }
}

void TaskIo::drain_all() {
  for (auto& [descriptor, source] : std::exchange(sources_, {})) {
    drain(source);
  }
}

void TaskIo::add_input(std::string bytes) {
  ++input_pieces_;
  input_.add(std::move(bytes));
}

void TaskIo::tell_of_input() {
  const InputWanted state{input_pieces_, input_.is_open() && input_.has_room(), input_.is_full()};
  if (std::exchange(told_, state) != state) {
    coordinator_->send(Message(state));
  }
}

void TaskIo::resize(const frontend::WindowSize& window) const {
  frontend::resize_terminal(terminal_, window);
}

}  // namespace drover::steps
