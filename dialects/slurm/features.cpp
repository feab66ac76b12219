#include "dialects/slurm/features.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::slurm {
namespace {

/// Rewrites Slurm's expression as Drover's constraints. Slurm reads from left to right, whereas in
/// a constraint & binds more tightly than |.
class FeatureReader {
 public:
  FeatureReader(std::string_view expression, TaskShape& shape)
      : whole_(expression), rest_(expression), shape_(&shape) {}

  Result<> read() {
    DROVER_TRY(const std::string common, sequence(0));
    if (!rest_.empty()) {
      return mistake();
    }
    // Plain names stay apart, since some of them also admit a job to desktops or to Windows.
    const bool is_plain = common.find_first_of("|(") == std::string::npos;
    for (const std::string_view part : split(common, is_plain ? '&' : '\n')) {
      DROVER_CHECK(part.empty() ? Result<>{} : add_for_all(std::string(part)));
    }
    return {};
  }

 private:
  bool take(char sign) {
    const bool is_next = rest_.starts_with(sign);
    rest_.remove_prefix(is_next ? 1 : 0);
    return is_next;
  }

  std::string_view take_word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of("&,|()[]*"));
    rest_.remove_prefix(word.size());
    return trim(word);
  }

  [[nodiscard]] tl::unexpected<Error> mistake() const {
    return fail(Fault::invalid,
                "{} is not a list of features; write it like a&b, a|b, [a|b] or [a*2&b*1]",
                quote(whole_));
  }

  Result<> add_for_all(std::string constraint) {
    DROVER_CHECK(validate_constraint(constraint));
    shape_->properties.push_back(std::move(constraint));
    return {};
  }

  /// Returns what every node must meet, which may be nothing.
  Result<std::string> sequence(size_t depth) {
    DROVER_TRY(std::string text, item(depth));
    bool ends_in_choice = false;
    for (bool is_choice = take('|'); is_choice || take('&') || take(','); is_choice = take('|')) {
      DROVER_TRY(const std::string next, item(depth));
      if (text.empty() || next.empty()) {
        if (is_choice) {
          return mistake();
        }
        text += next;
        continue;
      }
      if (ends_in_choice && !is_choice) {
        text = fmt::format("({})", text);
      }
      text.append(is_choice ? "|" : "&").append(next);
      ends_in_choice = is_choice;
    }
    return text;
  }

  /// Returns nothing for brackets and for a feature with a count, which it adds to the shape
  /// itself.
  Result<std::string> item(size_t depth) {
    const bool is_bracketed = depth == 0 && take('[');
    const bool is_grouped = is_bracketed || (depth < limits::kConstraintDepth && take('('));
    DROVER_TRY(const std::string text, is_grouped ? sequence(depth + 1) : std::string(take_word()));
    if (is_grouped ? !take(is_bracketed ? ']' : ')') : text.empty()) {
      return mistake();
    }
    if (is_bracketed) {
      DROVER_CHECK(text.empty() ? Result<>{} : add_for_all("[" + text + "]"));
      return "";
    }
    if (!take('*')) {
      return is_grouped && !text.empty() ? "(" + text + ")" : text;
    }
    DROVER_TRY(const uint32_t nodes, parse_count(take_word()));
    DROVER_CHECK(validate_constraint(text));
    std::vector<std::string>& counted_nodes = shape_->node_constraints;
    if (counted_nodes.size() + nodes > limits::kNodesPerJob) {
      return fail(Fault::over_limit, "a job may ask for at most {} nodes", limits::kNodesPerJob);
    }
    counted_nodes.insert(counted_nodes.end(), nodes, text);
    return "";
  }

  std::string_view whole_;
  std::string_view rest_;
  TaskShape* shape_;
};

}  // namespace

Result<> add_features(TaskShape& shape, std::string_view expression) {
  if (expression.size() > limits::kPath.count) {
    return fail(Fault::over_limit, "the list of features is longer than {}; shorten it",
                format_size(limits::kPath));
  }
  return expression.empty() ? Result<>{} : FeatureReader(expression, shape).read();
}

}  // namespace drover::frontend::slurm
