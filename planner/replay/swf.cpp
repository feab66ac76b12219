#include "planner/replay/swf.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr size_t kFields = 18;
constexpr int64_t kMostSeconds = whole_seconds(limits::kDuration);
constexpr std::string_view kBlanks = " \t";

enum Field : uint8_t {
  kNumber = 0,
  kSubmit = 1,
  kRun = 3,
  kAllocated = 4,
  kRequested = 7,
  kLimit = 8,
  kUser = 11,
  kGroup = 12,
  kQueue = 14
};

Result<int64_t> without_fraction(std::string_view word) {
  const auto [whole, fraction] = cut(word, '.');
  const auto number = parse_integer<int64_t>(whole);
  if (!number || fraction.value_or("").find_first_not_of("0123456789") != std::string_view::npos) {
    return fail(Fault::invalid, "{} is not a number; write -1 for what is unknown", quote(word));
  }
  return *number;
}

Result<std::array<int64_t, kFields>> numbers_in(std::string_view line) {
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
  DROVER_TRY(const auto fields, numbers_in(line));
  const int64_t cores = fields[kRequested] > 0 ? fields[kRequested] : fields[kAllocated];
  if (fields[kSubmit] > kMostSeconds || fields[kLimit] > kMostSeconds) {
    return fail(Fault::over_limit, "a log's times may be up to {} seconds", kMostSeconds);
  }
  if (fields[kLimit] <= 0 || fields[kSubmit] < 0 || fields[kRun] <= 0 || cores <= 0) {
    jobs_.leave_out(fields[kLimit] <= 0 ? "have no requested time (field 9)"
                                        : "have no submit time, run time or cores");
    return {};
  }
  using std::chrono::seconds;
  const auto name = [&](Field field) {
    return fields.at(field) < 0 ? "" : std::to_string(fields.at(field));
  };
  return jobs_.add(
      {std::to_string(fields[kNumber]),
       fields[kNumber],
       {.user = name(kUser), .group = name(kGroup), .queue = name(kQueue)},
       {{{.each = {static_cast<uint32_t>(std::min<int64_t>(cores, limits::kCores + 1))}}}},
       Time(seconds(fields[kSubmit])),
       seconds(std::min(fields[kRun], fields[kLimit])),
       seconds(fields[kLimit])});
}

Result<> SwfReader::add_comment(std::string_view text) {
  const auto [key, value] = cut(text, ':');
  if (lowercase(trim(key)) == "unixstarttime") {
    origin_ =
        Time(std::chrono::seconds(parse_integer<uint32_t>(trim(value.value_or(""))).value_or(0)));
  }
  if (lowercase(trim(key)) != "maxprocs" || !value) {
    return {};
  }
  // The sizes of partitions may follow, as in "1664 (72, 1368, 224)".
  const std::string_view number = trim(*value).substr(0, trim(*value).find_first_of(" \t("));
  const auto stated = parse_integer<uint32_t>(number);
  if (stated && stated_cores_ && stated != stated_cores_ && jobs_.has_jobs()) {
    return fail(Fault::conflict, "MaxProcs was {} before; replay each machine's logs on their own",
                *stated_cores_);
  }
  stated_cores_ = stated_cores_ ? stated_cores_ : stated;
  if (stated_cores_ > limits::kCores) {
    return fail(Fault::over_limit, "a machine may have up to {} cores", limits::kCores);
  }
  return {};
}

Result<Workload> SwfReader::finish(std::optional<uint32_t> cores) && {
  const uint32_t size = cores.value_or(stated_cores_.value_or(0));
  if (size == 0 && jobs_.has_jobs()) {
    return fail(Fault::invalid,
                "it does not say how large the machine is (MaxProcs); give --cores");
  }
  DROVER_TRY(Workload workload, std::move(jobs_).finish(pool_of(size), {}, true));
  workload.origin = origin_;
  for (Workload::Job& job : workload.jobs) {
    job.submitted += origin_.time_since_epoch();
  }
  return workload;
}

}  // namespace drover
