#include "client/streams/posix/remote_tasks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "transport/crypto.hpp"

namespace drover::frontend {

RemoteTasks::RemoteTasks(Client& client, Helper helper, StartTasks start, OnEnd on_end,
                         os::Fd source)
    : client_(&client),
      helper_(std::move(helper)),
      session_(random_id<SessionKey>()),
      on_end_(std::move(on_end)),
      source_(std::move(source)),
      running_(start.tasks.size()),
      has_input_(start.has_input),
      call_(ask(std::move(start))) {}

CallTag RemoteTasks::ask(const decltype(TaskRequest::operation)& operation) {
  return client_->send(Ask{helper_, encode(TaskRequest{session_, operation})}).value();
}

void RemoteTasks::tell(const decltype(TaskRequest::operation)& operation) {
  unawaited_.push_back(ask(operation));
}

Result<> RemoteTasks::advance() {
  std::erase_if(unawaited_, [this](CallTag tag) { return client_->take(tag).has_value(); });
  if (input_call_ && client_->take(*input_call_)) {
    // An error is ignored here, because the pending ReadTaskEvents then fails too.
    input_call_.reset();
  }
  if (os::steady_now() >= next_ping_) {
    next_ping_ = os::steady_now() + ping_interval_;
    if (unawaited_.empty()) {
      tell(Ping{});
    }
  }
  auto response = call_ ? client_->take(*call_) : std::nullopt;
  if (!response) {
    return {};
  }
  call_.reset();
  if (!has_ended()) {
    DROVER_CHECK(on_answer(std::move(*response)));
    call_ = ask(ReadTaskEvents{events_seen_});
  }
  return {};
}

Result<> RemoteTasks::on_answer(Response response) {
  if (!has_started_) {
    DROVER_TRY(const Started started, expect_from_helper<Started>(std::move(response)));
    has_started_ = true;
    if (started.ping_interval) {
      ping_interval_ = *started.ping_interval;
      next_ping_ = os::steady_now() + ping_interval_;
    }
    return {};
  }
  DROVER_TRY(const TaskEvents batch, expect_from_helper<TaskEvents>(std::move(response)));
  for (const auto& [task, bytes, is_error, exit_code] : batch.events) {
    ++events_seen_;
    DROVER_CHECK(os::write_all(is_error ? STDERR_FILENO : STDOUT_FILENO, "the output", bytes));
    if (exit_code) {
      --running_;
      on_end_(task, *exit_code);
    }
  }
  return {};
}

int RemoteTasks::input() const { return source_ ? source_.get() : STDIN_FILENO; }

void RemoteTasks::read_input() {
  std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): read() fills it.
  const auto got =
      static_cast<size_t>(std::max<ssize_t>(::read(input(), buffer.data(), buffer.size()), 0));
  input_call_ = ask(TaskInput{bytes_fed_, {buffer.data(), got}});
  bytes_fed_ += got;
  has_input_ = got > 0;
}

}  // namespace drover::frontend
