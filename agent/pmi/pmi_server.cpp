#include "agent/pmi/pmi_server.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/text.hpp"

namespace drover::pmi {
namespace {

// These keep other data apart from the tasks' keys. No key of PMI-1 can have a blank.
std::string node_key(const std::string& key) { return " node " + key; }
std::string ring_key(std::string_view side, uint32_t rank) {
  return fmt::format(" {} {}", side, rank);
}

std::vector<KeyValue> found_fields(std::optional<std::string> value) {
  if (!value) {
    return {{"found", "FALSE"}};
  }
  return {{"found", "TRUE"}, {"value", std::move(*value)}};
}

tl::unexpected<Error> not_served(const Command& command) {
  return fail(Fault::unsupported,
              "sent the PMI command {}, which srun does not serve; start a program that spawns "
              "processes or publishes names with mpirun",
              quote(command.name));
}

}  // namespace

Server::Server(const PmiLayout& layout)
    : name_(layout.name), size_(static_cast<uint32_t>(layout.node_of_task.size())), keys_(layout) {
  for (const uint32_t rank : layout.own_tasks()) {
    tasks_[rank].rank = rank;
  }
}

void Server::on_input(uint32_t task, std::string_view bytes) {
  Task& sender = tasks_.at(task);
  if (sender.has_aborted) {
    return;
  }
  sender.input += bytes;
  if (const Result<> served = serve_input(sender); !served) {
    abort(sender, served.error());
  }
}

void Server::receive(BarrierShare share) {
  if (const Result<> received = keys_.receive(std::move(share)); !received) {
    abort(tasks_.begin()->second, received.error());
  }
  release_barrier();
}

std::vector<Message> Server::take_messages() { return std::exchange(messages_, {}); }

Result<> Server::serve_input(Task& task) {
  while (!task.has_aborted) {
    DROVER_TRY(const auto command, read_command(task.input, task.version));
    if (!command) {
      break;
    }
    DROVER_CHECK(task.version == Version::one ? serve_version_1(task, *command)
                                              : serve_version_2(task, *command));
  }
  return {};
}

Result<> Server::serve_version_1(Task& task, const Command& command) {
  const std::string& name = command.name;
  const KeyValue ok{"rc", "0"};
  if (name == "init") {  // PMI-2 begins with this line too.
    const bool is_two = command.field("pmi_version") == "2";
    reply_1(task,
            {"response_to_init",
             {ok, {"pmi_version", is_two ? "2" : "1"}, {"pmi_subversion", is_two ? "0" : "1"}}});
    task.version = is_two ? Version::two : Version::one;
    messages_.emplace_back(TaskState{task.rank});
  } else if (name == "get_maxes") {
    reply_1(task, {"maxes",
                   {ok,
                    {"kvsname_max", std::to_string(kLongestKey)},
                    {"keylen_max", std::to_string(kLongestKey)},
                    {"vallen_max", std::to_string(kLongestValue)}}});
  } else if (name == "get_appnum") {
    reply_1(task, {"appnum", {ok, {"appnum", "0"}}});
  } else if (name == "get_universe_size") {
    reply_1(task, {"universe_size", {ok, {"size", std::to_string(size_)}}});
  } else if (name == "get_my_kvsname") {
    reply_1(task, {"my_kvsname", {ok, {"kvsname", name_}}});
  } else if (name == "put") {
    DROVER_CHECK(keys_.put({command.field("key"), command.field("value")}));
    reply_1(task, {"put_result", {ok}});
  } else if (name == "get") {
    const auto value = keys_.find(command.field("key"));
    reply_1(task, value ? Command{"get_result", {ok, {"value", *value}}}
                        : Command{"get_result", {{"rc", "-1"}, {"msg", "key_not_found"}}});
  } else if (name == "barrier_in") {
    return enter_barrier(task, command);
  } else if (name == "finalize") {
    reply_1(task, {"finalize_ack", {ok}});
    messages_.emplace_back(TaskState{task.rank, true});
  } else if (name == "abort") {
    const int32_t code = parse_integer<int32_t>(command.field("exitcode")).value_or(1);
    abort(task, PmiAbort::called_by(task.rank, code, command.field("message")));
  } else {
    return not_served(command);
  }
  return {};
}

Result<> Server::serve_version_2(Task& task, const Command& command) {
  const std::string& name = command.name;
  const std::string key = command.field("key");
  if (name == "fullinit") {
    reply_2(task, command,
            {{"pmi-version", "2"},
             {"pmi-subversion", "0"},
             {"rank", std::to_string(task.rank)},
             {"size", std::to_string(size_)},
             {"appnum", "0"},
             {"debugged", "FALSE"},
             {"pmiverbose", "FALSE"}});
  } else if (name == "job-getid") {
    reply_2(task, command, {{"jobid", name_}});
  } else if (name == "kvs-put") {
    DROVER_CHECK(keys_.put({key, command.field("value")}));
    reply_2(task, command);
  } else if (name == "kvs-get") {
    reply_2(task, command, found_fields(keys_.find(key)));
  } else if (name == "kvs-fence") {
    return enter_barrier(task, command);
  } else if (name == "ring") {
    return join_ring(task, command);
  } else if (name == "info-getjobattr") {
    reply_2(task, command, found_fields(job_attribute(key)));
  } else if (name == "info-putnodeattr") {
    DROVER_CHECK(keys_.put_here({node_key(key), command.field("value")}));
    reply_2(task, command);
    release_readers();
  } else if (name == "info-getnodeattr") {
    auto value = keys_.find(node_key(key));
    if (!value && uppercase(command.field("wait")) == "TRUE") {
      return hold(task, command);
    }
    reply_2(task, command, found_fields(std::move(value)));
  } else if (name == "finalize") {
    reply_2(task, command);
    task.version = Version::one;  // The task may run another program.
    messages_.emplace_back(TaskState{task.rank, true});
  } else if (name == "abort") {  // PMI-2 carries no exit code.
    abort(task, PmiAbort::called_by(task.rank, 1, command.field("msg")));
  } else {
    return not_served(command);
  }
  return {};
}

Result<> Server::hold(Task& task, const Command& command) {
  if (task.waiting) {
    return fail(Fault::wrong_state,
                "sent the PMI command {} while {} was waiting; a task can run only one MPI "
                "program at a time",
                quote(command.name), quote(task.waiting->name));
  }
  task.waiting = command;
  return {};
}

Result<> Server::enter_barrier(Task& task, const Command& command) {
  DROVER_CHECK(hold(task, command));
  if (auto share = keys_.enter_barrier(task.rank)) {
    messages_.emplace_back(std::move(*share));
    release_barrier();
  }
  return {};
}

/// The ring is Slurm's addition to PMI-2, by which each rank gets a value from its two neighbours.
Result<> Server::join_ring(Task& task, const Command& command) {
  for (const char* side : {"ring-left", "ring-right"}) {
    DROVER_CHECK(keys_.put({ring_key(side, task.rank), command.field(side)}));
  }
  return enter_barrier(task, command);
}

std::vector<KeyValue> Server::neighbours_of(uint32_t rank) const {
  return {
      {"ring-count", std::to_string(rank)},
      {"ring-left", keys_.find(ring_key("ring-right", (rank + size_ - 1) % size_)).value_or("")},
      {"ring-right", keys_.find(ring_key("ring-left", (rank + 1) % size_)).value_or("")}};
}

void Server::release_barrier() {
  if (!keys_.leave_barrier()) {
    return;
  }
  for (auto& [rank, task] : tasks_) {
    const Command command = std::exchange(task.waiting, std::nullopt).value();
    if (command.name == "barrier_in") {
      reply_1(task, {"barrier_out", {{"rc", "0"}}});
    } else {
      reply_2(task, command,
              command.name == "ring" ? neighbours_of(rank) : std::vector<KeyValue>());
    }
  }
}

void Server::release_readers() {
  for (auto& [rank, task] : tasks_) {
    if (!task.waiting || task.waiting->name != "info-getnodeattr") {
      continue;
    }
    if (auto value = keys_.find(node_key(task.waiting->field("key")))) {
      reply_2(task, *std::exchange(task.waiting, std::nullopt), found_fields(std::move(value)));
    }
  }
}

std::optional<std::string> Server::job_attribute(const std::string& key) const {
  if (key == "universeSize") {
    return std::to_string(size_);
  }
  return key == "PMI_process_mapping" ? keys_.find(key) : std::nullopt;
}

void Server::abort(Task& task, PmiAbort abort) {
  task.has_aborted = true;
  messages_.emplace_back(std::move(abort));
}

void Server::abort(Task& task, const Error& error) {
  abort(task, PmiAbort{task.rank, 1, fmt::format("task {} {}", task.rank, error.message)});
}

void Server::reply_1(Task& task, const Command& reply) {
  task.output += write_command(reply, Version::one);
}

void Server::reply_2(Task& task, const Command& command, std::vector<KeyValue> fields) {
  fields.insert(fields.begin(), {"rc", "0"});
  if (std::string thread = command.field("thrid"); !thread.empty()) {
    fields.insert(fields.begin(), {"thrid", std::move(thread)});
  }
  task.output += write_command({command.name + "-response", std::move(fields)}, Version::two);
}

}  // namespace drover::pmi
