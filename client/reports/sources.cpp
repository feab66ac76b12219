#include "client/reports/sources.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <variant>

#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"
#include "planner/replay/accounting_log.hpp"
#include "planner/replay/swf.hpp"

namespace drover::frontend {
namespace {

/// A parallel job's exec_host may name every core.
constexpr Bytes kLongestLine = mebibytes(4);

Result<> for_each_line(const std::string& path,
                       const std::function<Result<>(std::string_view)>& visit) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzopen(path.c_str(), "re"), ::gzclose);
  if (!file) {
    return os::failure("open", path);
  }
  std::vector<char> line(kLongestLine.count);
  for (size_t number = 1;
       ::gzgets(file.get(), line.data(), static_cast<int>(line.size())) != nullptr; ++number) {
    const std::string_view text = line.data();
    const Result<> added =
        text.ends_with('\n') || ::gzeof(file.get()) != 0
            ? visit(text)
            : fail(Fault::invalid,
                   "this is not a line of text of at most {}; save the log as UTF-8",
                   format_size(kLongestLine));
    int status = Z_OK;
    if (::gzerror(file.get(), &status); !added && status == Z_OK) {
      return fail_at(fmt::format("{}:{}", printable(path), number), added.error());
    }
  }
  int status = Z_OK;
  const char* complaint = ::gzerror(file.get(), &status);
  return status == Z_OK ? Result<>{} : fail(Fault::invalid, "cannot read {}", printable(complaint));
}

std::vector<std::string> files_in(const std::string& path) {
  std::error_code not_a_folder;
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, not_a_folder)) {
    if (entry.is_regular_file() && !entry.path().filename().native().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return not_a_folder ? std::vector{path} : files;
}

Result<> add_ended(const JobView& job, WorkloadBuilder& jobs) {
  const JobSpec& spec = job.definition.spec;
  const JobStatus& status = job.status;
  if (!has_ended(status.state)) {
    return {};
  }
  if (!status.started) {
    jobs.leave_out("never started");
    return {};
  }
  const Time eligible = std::max(job.definition.submitted, status.queued_since.value_or(Time{}));
  const Duration run = std::max(status.saved_run_time + status.run_time({}).value(), Duration(1));
  const Duration limit = status.time_limit(spec).value_or(kNoTimeLimit);
  return jobs.add({to_string(job.id), static_cast<int64_t>(value_of(job.id.number)),
                   spec.credentials(job.definition.owner), footprint_of(spec.resources),
                   std::min(eligible, *status.started), run,
                   status.checkpoints > 0 ? std::max(limit, run) : limit});
}

}  // namespace

Result<Workload> read_logs(const std::vector<std::string>& paths, std::optional<uint32_t> cores) {
  std::variant<SwfReader, AccountingReader> reader;
  bool knows_format = false;
  const auto add = [&](std::string_view line) -> Result<> {
    if (trim(line).find('\r') != std::string_view::npos) {
      return fail(Fault::invalid, "its lines end in CR alone; save the log with LF or CRLF");
    }
    if (!trim(without_bom(line)).empty() && !std::exchange(knows_format, true) &&
        AccountingReader::recognises(line)) {
      reader = AccountingReader();
    }
    return std::visit([&](auto& one) { return one.add(line); }, reader);
  };
  for (const std::string& path : paths) {
    for (const std::string& file : files_in(path)) {
      DROVER_CHECK(for_each_line(file, add));
    }
  }
  Result<Workload> workload =
      std::visit([&](auto& one) { return std::move(one).finish(cores); }, reader);
  return workload
             ? std::move(workload)
             : fail_at(printable(paths.size() == 1 ? paths.front() : "the log"), workload.error());
}

Result<Workload> read_history(std::optional<uint32_t> cores) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  WorkloadBuilder jobs;
  Result<> added;
  DROVER_CHECK(for_each_row(client, {.ended_since = Time{}}, true, [&](const JobView& job) {
    added = added.and_then([&] { return add_ended(job, jobs); });
  }));
  DROVER_CHECK(added);
  std::vector<NodeRecord> nodes;
  for (const NodeView& node : cluster.nodes) {
    nodes.emplace_back(node.record).state = NodeState::up;
  }
  Result<Workload> workload = std::move(jobs).finish(cores ? pool_of(*cores) : std::move(nodes),
                                                     cluster.licences, cores.has_value());
  return workload ? std::move(workload) : fail_at("the cluster's history", workload.error());
}

}  // namespace drover::frontend
