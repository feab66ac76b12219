#include "core/protocol/sweep_rows.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/protocol/codec/wire_bulk.hpp"

namespace drover {
namespace {

/// Finds the least and the most that a sweep's rows ask for.
class RequestBounds {
 public:
  Result<> add(const OwnRequest& request) {
    if (!std::exchange(has_rows_, true)) {
      least = most = request;
    }
    const auto is_same = [](const Amount& one, const Amount& other) {
      return one.resource == other.resource;
    };
    if (!std::ranges::equal(request.totals, most.totals, is_same) ||
        request.time_limit.has_value() != most.time_limit.has_value()) {
      return fail(
          Fault::unsupported,
          "it asks for another kind of resource than the first row; submit such rows apart");
    }
    for (size_t i = 0; i < request.totals.size(); ++i) {
      least.totals[i] = std::min(least.totals[i], request.totals[i]);
      most.totals[i] = std::max(most.totals[i], request.totals[i]);
    }
    least.time_limit = std::min(least.time_limit, request.time_limit);
    most.time_limit = std::max(most.time_limit, request.time_limit);
    return {};
  }

  OwnRequest least;
  OwnRequest most;

 private:
  bool has_rows_ = false;
};

Result<> check_least(const OwnRequest& least) {
  for (const std::string& name : least.names()) {
    if (name != kCores && name != kMemory && name != kGpus && name != kTimeLimit) {
      return fail(Fault::unsupported, "rows can differ only in cores, memory, GPUs and time");
    }
  }
  if (least.applied_to({}).total(kCores) == 0 ||
      least.time_limit.value_or(Duration(1)) < Duration(1)) {
    return fail(Fault::invalid, "each row must ask for at least one core, and for some time");
  }
  return {};
}

}  // namespace

Result<> settle_rows(JobSpec& spec) {
  if (!spec.sweep) {
    return {};
  }
  Sweep& sweep = *spec.sweep;
  RequestBounds bounds;
  RowPage page;
  uint64_t rows = 0;
  for (const std::string& bytes : sweep.pages) {
    DROVER_CHECK(decode_into(bytes, page));
    if (rows % RowPage::kRows != 0 || page.rows.size() > RowPage::kRows || page.rows.empty()) {
      return fail(Fault::malformed, "malformed message: a page has the wrong number of rows");
    }
    for (const SweepRow& row : page.rows) {
      ++rows;
      if (const Result<> checked =
              validate(row, sweep).and_then([&] { return bounds.add(row.request); });
          !checked) {
        return fail_at(fmt::format("row {}", rows), checked.error());
      }
    }
  }
  const std::vector<IndexRange>& ranges = spec.array.value().indexes.ranges;
  if (ranges.front().first == 0 || ranges.back().last > rows) {
    return fail(Fault::invalid, "the table has rows 1 to {}, and each member needs one", rows);
  }
  DROVER_CHECK(check_least(bounds.least));
  sweep.varying = bounds.most.names();
  sweep.least = bounds.least;
  spec.resources = bounds.most.applied_to(std::move(spec.resources));
  spec.time_limit = bounds.most.time_limit ? bounds.most.time_limit : spec.time_limit;
  return {};
}

}  // namespace drover
