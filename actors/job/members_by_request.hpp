#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/base/ids.hpp"
#include "core/model/job/own_request.hpp"

namespace drover {

/// A set of an array's members, in which those with the same request can be found.
class MembersByRequest {
 public:
  MembersByRequest() = default;
  // It has iterators into itself, which a copy would share.
  MembersByRequest(MembersByRequest&&) = default;
  MembersByRequest& operator=(MembersByRequest&&) = default;
  ~MembersByRequest() = default;

  void insert(MemberIndex index, const OwnRequest& request);
  void erase(MemberIndex index);

  [[nodiscard]] bool empty() const { return groups_.empty(); }
  [[nodiscard]] bool has_own_requests() const {
    return groups_.size() > (groups_.contains({}) ? 1U : 0U);
  }
  [[nodiscard]] size_t count(const OwnRequest& request) const;
  [[nodiscard]] std::optional<MemberIndex> first(const OwnRequest& request) const;
  /// The request of the member with the lowest index. The set must not be empty.
  [[nodiscard]] const OwnRequest& first_request() const { return members_.begin()->second->first; }

 private:
  using Groups = std::map<OwnRequest, std::set<MemberIndex>>;

  Groups groups_;
  std::map<MemberIndex, Groups::iterator> members_;
};

}  // namespace drover
