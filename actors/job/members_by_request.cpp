#include "actors/job/members_by_request.hpp"

namespace drover {

void MembersByRequest::insert(MemberIndex index, const OwnRequest& request) {
  erase(index);
  const auto group = groups_.try_emplace(request).first;
  group->second.insert(index);
  members_.emplace(index, group);
}

void MembersByRequest::erase(MemberIndex index) {
  if (const auto member = members_.extract(index)) {
    const auto group = member.mapped();
    group->second.erase(index);
    if (group->second.empty()) {
      groups_.erase(group);
    }
  }
}

size_t MembersByRequest::count(const OwnRequest& request) const {
  const auto group = groups_.find(request);
  return group == groups_.end() ? 0 : group->second.size();
}

std::optional<MemberIndex> MembersByRequest::first(const OwnRequest& request) const {
  const auto group = groups_.find(request);
  return group == groups_.end() ? std::nullopt : std::optional(*group->second.begin());
}

}  // namespace drover
