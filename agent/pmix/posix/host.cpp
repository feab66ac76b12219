#include "agent/pmix/posix/host.hpp"

#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "agent/pmix/posix/registration.hpp"
#include "core/base/framing.hpp"
#include "core/protocol/codec/wire.hpp"
#include "os/files.hpp"

namespace drover::pmi {
namespace {

Host* the_host = nullptr;

std::string bytes_of(const char* data, size_t size) {
  return data == nullptr ? std::string() : std::string(data, size);
}

}  // namespace

Host::Host(PmiLayout layout, int link) : layout_(std::move(layout)), link_(link), fences_(layout_) {
  the_host = this;
}

pmix_server_module_t Host::callbacks() {
  pmix_server_module_t module{};
  module.client_connected = [](const pmix_proc_t* process, auto...) {
    the_host->send(TaskState{process->rank});
    return PMIX_OPERATION_SUCCEEDED;
  };
  // The task gets its reply after this, so the step's process knows before the task ends.
  module.client_finalized = [](const pmix_proc_t* process, auto...) {
    the_host->send(TaskState{process->rank, true});
    return PMIX_OPERATION_SUCCEEDED;
  };
  module.abort = [](const pmix_proc_t* process, void*, int code, const char* reason, auto...) {
    if (the_host->layout_.has_one_task()) {
      return PMIX_OPERATION_SUCCEEDED;  // The program exits by itself, and its script may go on.
    }
    the_host->send(PmiAbort::called_by(process->rank, code, reason == nullptr ? "" : reason));
    return PMIX_SUCCESS;  // No reply follows, since the task is about to be killed with the others.
  };
  module.fence_nb = [](const pmix_proc_t* processes, size_t count, const pmix_info_t*, size_t,
                       char* data, size_t size, pmix_modex_cbfunc_t function, void* context) {
    return the_host->fence({processes, processes + count}, bytes_of(data, size),
                           {function, context});
  };
  module.direct_modex = [](const pmix_proc_t* process, const pmix_info_t*, size_t,
                           pmix_modex_cbfunc_t function, void* context) {
    return the_host->fetch(*process, {function, context});
  };
  // Only if this is set does the library take a task's list of files to remove when it has ended.
  module.job_control = [](auto...) { return PMIX_ERR_NOT_SUPPORTED; };
  return module;
}

void Host::send(const Message& message) {
  const std::scoped_lock lock(link_mutex_);
  // If the step's process has gone, the main thread finds the link closed.
  std::ignore = os::write_all(link_, "the link", framed(encode(message)));
}

void Host::receive(Message message) {
  if (auto* share = std::get_if<FenceShare>(&message)) {
    add_share(std::move(*share));
  } else if (const auto* request = std::get_if<DataRequest>(&message)) {
    answer_request(*request);
  } else if (auto* reply = std::get_if<DataReply>(&message)) {
    take_reply(std::move(*reply));
  }
}

void Host::Answer::give(pmix_status_t status, std::string data) const {
  auto* kept = new std::string(std::move(data));  // The library says when it is done with this.
  function(
      status, kept->empty() ? nullptr : kept->data(), kept->size(), context,
      [](void* done) { delete static_cast<std::string*>(done); }, kept);
}

bool Host::is_in_step(const pmix_proc_t& process) const {
  return layout_.name == process.nspace && process.rank < layout_.node_of_task.size();
}

pmix_status_t Host::fence(const std::vector<pmix_proc_t>& processes, std::string data,
                          Answer answer) {
  std::set<uint32_t> tasks;
  for (const pmix_proc_t& process : processes) {
    if (layout_.name == process.nspace && process.rank == PMIX_RANK_WILDCARD) {
      tasks.clear();
      break;
    }
    if (!is_in_step(process)) {
      return PMIX_ERR_NOT_SUPPORTED;
    }
    tasks.insert(process.rank);
  }
  FenceShare share{layout_.node, {tasks.begin(), tasks.end()}, std::move(data)};
  {
    const std::scoped_lock lock(mutex_);
    fence_answers_[share.tasks].push_back(answer);
  }
  send(share);
  add_share(std::move(share));
  return PMIX_SUCCESS;
}

void Host::add_share(FenceShare share) {
  const std::scoped_lock lock(mutex_);
  const auto answers = fence_answers_.find(share.tasks);
  auto data = fences_.add(std::move(share));
  if (!data || answers == fence_answers_.end()) {
    return;
  }
  answers->second.front().give(PMIX_SUCCESS, std::move(*data));
  answers->second.pop_front();
  if (answers->second.empty()) {
    fence_answers_.erase(answers);
  }
}

pmix_status_t Host::fetch(const pmix_proc_t& process, Answer answer) {
  if (!is_in_step(process) || layout_.node_of_task[process.rank] == layout_.node) {
    return PMIX_ERR_NOT_FOUND;
  }
  {
    const std::scoped_lock lock(mutex_);
    fetch_answers_.emplace(process.rank, answer);
  }
  send(DataRequest{layout_.node, process.rank});
  return PMIX_SUCCESS;
}

void Host::answer_request(const DataRequest& request) {
  if (request.task >= layout_.node_of_task.size() ||
      layout_.node_of_task[request.task] != layout_.node) {
    return;
  }
  const auto reply = [](pmix_status_t status, char* data, size_t size, void* context) {
    const std::unique_ptr<DataRequest> asked(static_cast<DataRequest*>(context));
    the_host->send(DataReply{*asked, status, bytes_of(data, size)});
  };
  const pmix_proc_t process = process_of(layout_, request.task);
  auto* context = new DataRequest(request);
  if (const pmix_status_t status = PMIx_server_dmodex_request(&process, reply, context);
      status != PMIX_SUCCESS) {
    reply(status, nullptr, 0, context);
  }
}

void Host::take_reply(DataReply reply) {
  const std::scoped_lock lock(mutex_);
  if (reply.request.node != layout_.node) {
    return;
  }
  if (const auto entry = fetch_answers_.extract(reply.request.task)) {
    entry.mapped().give(reply.status, std::move(reply.data));
  }
}

}  // namespace drover::pmi
