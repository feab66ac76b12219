#include "dialects/pbs/commands/variable_fetcher.hpp"

#include "client/connection/queries.hpp"

namespace drover::frontend::pbs {
namespace {

/// Even if all their environments are of the largest size, the door keeps the replies for so many.
constexpr size_t kMostWaitingJobs = 32;

bool shows_variables(const JobView& job) {
  return !is_redacted(job) && !has_ended(job.status.state);
}

}  // namespace

void VariableFetcher::add(const JobView& job) {
  const Command& command = job.definition.spec.command;
  const auto shared = shows_variables(job) ? ask(shared_, command.environment) : std::nullopt;
  const auto added = shows_variables(job) ? ask(added_, command.added_environment) : std::nullopt;
  if (waiting_.empty() && !shared && !added) {
    pass_on(job);
    return;
  }
  waiting_.push_back({job, shared, added});
  while (waiting_.size() >= kMostWaitingJobs ||
         (!waiting_.empty() && !waiting_.front().shared && !waiting_.front().added)) {
    pass_on_first();
  }
}

void VariableFetcher::flush() {
  while (!waiting_.empty()) {
    pass_on_first();
  }
}

std::optional<VariableFetcher::Fetch> VariableFetcher::ask(Part& part,
                                                           const std::optional<Digest>& digest) {
  if (std::exchange(part.last_asked, digest) == digest) {
    return std::nullopt;
  }
  Fetch fetch;
  if (digest) {
    if (const Result<CallTag> tag = client_->send(ReadAttachment{*digest})) {
      fetch = *tag;
    }
  }
  return std::make_optional(fetch);
}

void VariableFetcher::receive(Part& part, const std::optional<Fetch>& fetch) {
  if (!fetch) {
    return;
  }
  const auto read = [](const Attachment& stored) { return decode<Environment>(stored.content); };
  part.last_received =
      *fetch ? client_->receive<Attachment>(**fetch).and_then(read).value_or(Environment{})
             : Environment{};
}

void VariableFetcher::pass_on(const JobView& job) {
  visit_(job, shows_variables(job) ? current_ : hidden_);
}

void VariableFetcher::pass_on_first() {
  const auto& [job, shared, added] = waiting_.front();
  if (shared || added) {
    receive(shared_, shared);
    receive(added_, added);
    Environment whole = shared_.last_received;
    whole.append(added_.last_received);
    current_ = VariableList(std::move(whole));
  }
  pass_on(job);
  waiting_.pop_front();
}

}  // namespace drover::frontend::pbs
