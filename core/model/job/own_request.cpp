#include "core/model/job/own_request.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace drover {
namespace {

std::string_view without_type(std::string_view resource) { return cut(resource, ':').first; }

}  // namespace

std::vector<std::string> OwnRequest::names() const {
  std::vector<std::string> all(time_limit ? 1 : 0, std::string(kTimeLimit));
  for (const Amount& total : totals) {
    all.emplace_back(without_type(total.resource));
  }
  return all;
}

ResourceRequest OwnRequest::applied_to(ResourceRequest request) const {
  for (const auto& [resource, value] : totals) {
    request.set_total(resource, value);
  }
  return request;
}

void OwnRequest::set(const Amount& total) {
  drop(without_type(total.resource));
  totals.insert(std::ranges::upper_bound(totals, total), total);
}

void OwnRequest::drop(std::string_view name) {
  std::erase_if(totals, [&](const Amount& total) { return without_type(total.resource) == name; });
  if (name == kTimeLimit) {
    time_limit.reset();
  }
}

std::optional<Amount> total_in(const ResourceRequest& request, std::string_view resource) {
  const std::optional<uint64_t> total = request.total(resource);
  if (!total) {
    return std::nullopt;
  }
  const std::vector<Amount>& own =
      request.chunks.empty() ? request.job_wide : request.chunks.front().amounts;
  for (const std::vector<Amount>* amounts : {&own, &request.job_wide}) {
    for (const Amount& amount : *amounts) {
      if (without_type(amount.resource) == resource) {
        return Amount{amount.resource, *total};
      }
    }
  }
  return Amount{std::string(resource), *total};
}

}  // namespace drover
