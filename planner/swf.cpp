#include "planner/swf.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover {
namespace {

constexpr size_t kFields = 18;
constexpr size_t kMostJobs = 20'000'000;
constexpr int64_t kMostSeconds = whole_seconds(limits::kDuration);
constexpr std::string_view kBlanks = " \t";

enum Field : uint8_t {
  kNumber = 0,
  kSubmit = 1,
  kRun = 3,
  kAllocated = 4,
  kRequested = 7,
  kLimit = 8
};

Result<int64_t> without_fraction(std::string_view word) {
  const auto [whole, fraction] = cut(word, '.');
  const auto number = parse_integer<int64_t>(whole);
  if (!number || fraction.value_or("").find_first_not_of("0123456789") != std::string_view::npos) {
    return fail(Fault::invalid, "{} is not a number; write -1 for what is unknown", quote(word));
  }
  return *number;
}

Result<std::array<int64_t, kFields>> fields_of(std::string_view line) {
  std::array<int64_t, kFields> fields{};
  size_t count = 0;
  for (; !line.empty(); ++count) {
    const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
    line = trim(line.substr(word.size()));
    if (count < kFields) {
      DROVER_TRY(fields.at(count), without_fraction(word));
    }
  }
  if (count != kFields) {
    return fail(Fault::invalid,
                "a job has {} fields, and this line has {}; a comment starts with ;", kFields,
                count);
  }
  return fields;
}

}  // namespace

Result<> SwfReader::add(std::string_view line) {
  line = trim(without_bom(line));
  if (line.empty() || line.starts_with(';')) {
    return line.empty() ? Result<>{} : add_comment(line.substr(1));
  }
  DROVER_TRY(const auto fields, fields_of(line));
  const int64_t cores = fields[kRequested] > 0 ? fields[kRequested] : fields[kAllocated];
  if (fields[kSubmit] > kMostSeconds || fields[kLimit] > kMostSeconds ||
      jobs_.size() == kMostJobs) {
    return fail(Fault::over_limit, "a log may hold {} jobs, with times of up to {} seconds",
                kMostJobs, kMostSeconds);
  }
  if (fields[kLimit] <= 0) {
    ++without_limit_;
  } else if (fields[kSubmit] < 0 || fields[kRun] <= 0 || cores <= 0) {
    ++never_ran_;
  } else {
    using std::chrono::seconds;
    jobs_.push_back({fields[kNumber], Time(seconds(fields[kSubmit])),
                     seconds(std::min(fields[kRun], fields[kLimit])), seconds(fields[kLimit]),
                     static_cast<uint32_t>(std::min<int64_t>(cores, limits::kCores + 1)),
                     jobs_.size()});
  }
  return {};
}

Result<> SwfReader::add_comment(std::string_view text) {
  const auto [key, value] = cut(text, ':');
  if (lowercase(trim(key)) != "maxprocs" || !value || stated_cores_) {
    return {};
  }
  // The sizes of partitions may follow, as in "1664 (72, 1368, 224)".
  const std::string_view number = trim(*value).substr(0, trim(*value).find_first_of(" \t("));
  stated_cores_ = parse_integer<uint32_t>(number);
  if (stated_cores_ > limits::kCores) {
    return fail(Fault::over_limit, "a machine may have up to {} cores", limits::kCores);
  }
  return {};
}

Result<Workload> SwfReader::finish(std::optional<uint32_t> cores) && {
  Workload workload{cores.value_or(stated_cores_.value_or(0)), std::move(jobs_)};
  if (workload.cores == 0 && !workload.jobs.empty()) {
    return fail(Fault::invalid,
                "it does not say how large the machine is (MaxProcs); give --cores");
  }
  const size_t too_wide = std::erase_if(
      workload.jobs, [&](const Workload::Job& job) { return job.cores > workload.cores; });
  workload.unusable = without_limit_ + never_ran_ + too_wide;
  if (workload.unusable + workload.jobs.size() == 0) {
    return fail(Fault::invalid, "it holds no jobs");
  }
  if (workload.jobs.empty()) {
    return fail(Fault::invalid,
                "no job is usable: {} have no requested time (field 9), {} no submit time, run "
                "time or cores, and {} are "
                "wider than the machine",
                without_limit_, never_ran_, too_wide);
  }
  std::ranges::sort(workload.jobs, {}, [](const Workload::Job& job) {
    return std::tuple(job.submitted, job.number, job.place_in_log);
  });
  return workload;
}

}  // namespace drover
