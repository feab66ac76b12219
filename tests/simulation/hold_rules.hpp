#pragma once

#include <map>

#include "storage/reader.hpp"

namespace drover::test {

/// Knows, from requests and their answers alone, which holds must be in force: those that were
/// acknowledged, unless a release of the same kind may have come after them.
class HoldRules {
 public:
  explicit HoldRules(const Reader& store) : store_(&store) {}

  /// The request must name its kinds of hold.
  void on_call(uint32_t call, const Control& control);
  void on_answer(uint32_t call, bool has_succeeded);

  /// Throws if the attempt began under such a hold.
  void check_may_start(const AttemptId& attempt) const;

 private:
  struct Hold {
    JobId job;
    HoldKinds kinds;
    bool is_acknowledged = false;
    /// How many attempts the job or each member had made when the hold was acknowledged.
    std::map<JobId, uint32_t> attempts;
  };

  /// Removes the kinds that the release names from the hold, if the two apply to the same job or
  /// member.
  static void weaken(Hold& hold, const Control& release);

  const Reader* store_;
  std::map<uint32_t, Hold> holds_;
  std::map<uint32_t, Control> releases_;  ///< The releases that have not been answered yet.
};

}  // namespace drover::test
