#include "agent/pmi/posix/step_pmi.hpp"

#include <fmt/format.h>

#include <utility>

#include "agent/pmi/posix/sockets.hpp"
#include "core/protocol/codec/wire.hpp"

namespace drover {
namespace {

constexpr Bytes kLargestBroadcast = kibibytes(64);

}  // namespace

Result<StepPmi> StepPmi::open(PmiLayout layout, PmiChoice choice) {
  StepPmi step(std::move(layout), choice);
  if (choice != PmiChoice::none) {
    DROVER_TRY(pmi::PmixProcess pmix, pmi::PmixProcess::listen(step.layout_));
    step.pmix_.emplace(std::move(pmix));
    step.server_.emplace(step.layout_);
  }
  return step;
}

Result<os::Fd> StepPmi::connect(uint32_t task, std::map<std::string, std::string>& variables) {
  if (choice_ == PmiChoice::none) {
    return os::Fd();
  }
  pmix_->add_variables(task, variables);
  // A socket would last for only one of the task's programs, and MPICH needs none for one rank.
  // Open MPI 4 does need PMIx wherever it sees the variables of a Slurm step.
  if (choice_ == PmiChoice::all && layout_.has_one_task()) {
    return os::Fd();
  }
  DROVER_TRY(auto ends, pmi::socket_pair());
  sockets_[task] = std::move(ends.first);
  variables["PMI_FD"] = std::to_string(kDescriptor);
  variables["PMI_JOBID"] = layout_.name;
  variables["PMI_RANK"] = std::to_string(task);
  variables["PMI_SIZE"] = std::to_string(layout_.node_of_task.size());
  return std::move(ends.second);
}

bool StepPmi::on_task_ended(uint32_t task) {
  if (auto entry = sockets_.extract(task)) {
    serve(task, entry.mapped());  // Its last words may be an abort.
  }
  if (server_) {
    collect_messages();
  }
  return finalized_.contains(task);
}

void StepPmi::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& [task, socket] : sockets_) {
    descriptors.push_back(
        {socket.get(), static_cast<short>(server_->has_output_for(task) ? POLLOUT : POLLIN), 0});
  }
  if (pmix_) {
    pmix_->add_descriptors(descriptors);
  }
}

void StepPmi::advance() {
  if (!server_) {
    return;
  }
  std::vector<pollfd> descriptors;  // One poll() is cheaper than a read of each socket.
  add_descriptors(descriptors);
  if (::poll(descriptors.data(), descriptors.size(), 0) <= 0) {
    return;
  }
  auto descriptor = descriptors.begin();
  for (auto& [task, socket] : sockets_) {
    if ((descriptor++)->revents != 0) {
      serve(task, socket);
    }
  }
  std::erase_if(sockets_, [](const auto& entry) { return !entry.second; });
  collect_messages();
}

/// A task that does not read its replies is not read from, which bounds what is kept for it.
void StepPmi::serve(uint32_t task, os::Fd& socket) {
  std::string& output = server_->output_for(task);
  pmi::send_some(socket, output);
  if (!output.empty()) {
    return;
  }
  if (const auto bytes = pmi::receive_some(socket)) {
    server_->on_input(task, *bytes);
    pmi::send_some(socket, output);
  } else {
    socket = {};
  }
}

void StepPmi::collect_messages() {
  for (pmi::Message& message : server_->take_messages()) {
    handle_own(std::move(message));
  }
  auto messages = pmix_->advance();
  if (!messages) {
    abort(messages.error());
    return;
  }
  for (pmi::Message& message : *messages) {
    handle_own(std::move(message));
  }
}

void StepPmi::handle_own(pmi::Message message) {
  if (const auto* state = std::get_if<pmi::TaskState>(&message)) {
    is_used_ = true;
    const bool had_finalized = finalized_.erase(state->task) > 0;
    is_used_again_ = is_used_again_ || (had_finalized && !state->has_finalized);
    if (state->has_finalized) {
      finalized_.insert(state->task);
    }
  } else if (auto* abort = std::get_if<PmiAbort>(&message)) {
    if (!abort_) {
      abort_ = std::move(*abort);
    }
  } else if (layout_.nodes.size() > 1) {
    broadcast_ += framed(encode(message));
  }
}

std::string StepPmi::take_broadcast() {
  std::string bytes = broadcast_.substr(0, kLargestBroadcast.count);
  broadcast_.erase(0, bytes.size());
  return bytes;
}

void StepPmi::receive(uint32_t from_node, std::string_view bytes) {
  if (!server_) {
    return;
  }
  FrameReader& frames = from_nodes_.try_emplace(from_node, pmi::kLargestMessage).first->second;
  frames.feed(bytes);
  if (const Result<> handled = handle_others(frames); !handled) {
    abort(handled.error());
  }
  collect_messages();
}

Result<> StepPmi::handle_others(FrameReader& frames) {
  while (true) {
    DROVER_TRY(const auto frame, frames.next());
    if (!frame) {
      return {};
    }
    DROVER_TRY(pmi::Message message, decode<pmi::Message>(*frame));
    if (auto* share = std::get_if<pmi::BarrierShare>(&message)) {
      server_->receive(std::move(*share));
    } else {
      pmix_->send(message);
    }
  }
}

std::optional<PmiAbort> StepPmi::take_abort() { return std::exchange(abort_, std::nullopt); }

void StepPmi::abort(const Error& error) {
  handle_own(PmiAbort{
      layout_.own_tasks().front(), 1,
      fmt::format("PMI has failed on {}: {}", layout_.nodes.at(layout_.node), error.message)});
}

}  // namespace drover
