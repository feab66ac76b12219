#include "agent/pmix/posix/registration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pmix.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "agent/pmi/posix/pmix_process.hpp"

namespace drover::pmi {
namespace {

Result<> check_status(pmix_status_t status, std::string_view call) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
    return fail(Fault::system, "{} failed with {}", call, PMIx_Error_string(status));
  }
  return {};
}

/// Owns a list of libpmix's attributes.
class Attributes {
 public:
  Attributes() = default;
  Attributes(const Attributes&) = delete;
  Attributes& operator=(const Attributes&) = delete;
  ~Attributes() {
    for (pmix_info_t& item : items_) {
      PMIx_Value_destruct(&item.value);
    }
  }

  void add(const char* key, const void* value, pmix_data_type_t type) {
    PMIx_Info_load(&items_.emplace_back(), key, value, type);
  }
  void add_flag(const char* key, bool value) { add(key, &value, PMIX_BOOL); }
  void add_text(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add_rank(const char* key, pmix_rank_t rank) { add(key, &rank, PMIX_PROC_RANK); }
  void add_number(const char* key, size_t number) {
    const auto value = static_cast<uint32_t>(number);
    add(key, &value, PMIX_UINT32);
  }
  void add_list(const char* key, Attributes& list) {
    const pmix_data_array_t array{PMIX_INFO, list.size(), list.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return items_.data(); }
  [[nodiscard]] size_t size() const { return items_.size(); }

 private:
  std::vector<pmix_info_t> items_;
};

void describe_step(Attributes& step, const PmiLayout& layout) {
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS, PMIX_APP_SIZE}) {
    step.add_number(key, layout.node_of_task.size());
  }
  step.add_text(PMIX_JOBID, layout.name);
  step.add_number(PMIX_JOB_NUM_APPS, 1);
  step.add_number(PMIX_APPNUM, 0);
  step.add_number(PMIX_NUM_NODES, layout.nodes.size());

  std::vector<std::string> tasks_by_node(layout.nodes.size());
  for (uint32_t task = 0; task < layout.node_of_task.size(); ++task) {
    std::string& tasks = tasks_by_node[layout.node_of_task[task]];
    tasks += fmt::format("{}{}", tasks.empty() ? "" : ",", task);
  }
  // The library works out each node's and each task's own attributes from these two.
  step.add(PMIX_NODE_MAP, fmt::format("raw:{}", fmt::join(layout.nodes, ",")).c_str(), PMIX_REGEX);
  step.add(PMIX_PROC_MAP, fmt::format("raw:{}", fmt::join(tasks_by_node, ";")).c_str(), PMIX_REGEX);
}

void describe_node(Attributes& step, const PmiLayout& layout, const os::Path& folder) {
  const std::vector<uint32_t> tasks = layout.own_tasks();
  step.add_number(PMIX_LOCAL_SIZE, tasks.size());
  step.add_number(PMIX_NODE_SIZE, tasks.size());
  step.add_text(PMIX_LOCAL_PEERS, fmt::format("{}", fmt::join(tasks, ",")));
  step.add_rank(PMIX_LOCALLDR, tasks.front());
  step.add_text(PMIX_TMPDIR, folder);
  step.add_text(PMIX_NSDIR, folder);
  step.add_flag(PMIX_TDIR_RMCLEAN, true);
}

}  // namespace

pmix_proc_t process_of(const PmiLayout& layout, uint32_t task) {
  pmix_proc_t process{.rank = task};
  layout.name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

Result<> start_library(pmix_server_module_t& callbacks, const PmiLayout& layout,
                       const os::Path& folder) {
  Attributes server;
  server.add_text(PMIX_SERVER_NSPACE, kPmixServerName);
  server.add_rank(PMIX_SERVER_RANK, layout.node);
  server.add_text(PMIX_HOSTNAME, layout.nodes.at(layout.node));
  server.add_flag(PMIX_HOSTNAME_KEEP_FQDN, true);
  server.add_text(PMIX_SERVER_TMPDIR, folder);
  server.add_text(PMIX_SYSTEM_TMPDIR, folder);
  DROVER_CHECK(
      check_status(PMIx_server_init(&callbacks, server.data(), server.size()), "PMIx_server_init"));

  Attributes step;
  describe_step(step, layout);
  describe_node(step, layout, folder);
  const std::vector<uint32_t> tasks = layout.own_tasks();
  // Without a callback, these calls return when they are done.
  DROVER_CHECK(check_status(
      PMIx_server_register_nspace(process_of(layout, 0).nspace, static_cast<int>(tasks.size()),
                                  step.data(), step.size(), nullptr, nullptr),
      "PMIx_server_register_nspace"));
  for (const uint32_t task : tasks) {
    const pmix_proc_t process = process_of(layout, task);
    DROVER_CHECK(check_status(
        PMIx_server_register_client(&process, ::geteuid(), ::getegid(), nullptr, nullptr, nullptr),
        "PMIx_server_register_client"));
  }
  return {};
}

}  // namespace drover::pmi
