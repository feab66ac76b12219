#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "client/submission/draft.hpp"
#include "dialects/condor/classad/evaluation.hpp"
#include "dialects/condor/language/macros.hpp"

namespace drover::frontend::condor {

/// The commands that are in force for one job, and the attributes that its expressions can use.
///
/// A command is asked for by its main name, and is also found under its other spellings and as the
/// "+Attribute" that it sets.
class JobCommands {
 public:
  /// Without a `seed`, the random macro functions are refused.
  JobCommands(const Macros& macros, const JobMacros& own, const Submitter& submitter,
              std::optional<uint64_t> seed);

  /// The expanded value, which is empty if the command is absent. It may have markers.
  Result<std::string> pattern(std::string_view command);
  /// The same, for a value that must be known at submission.
  Result<std::string> text(std::string_view command);
  Result<bool> flag(std::string_view command, bool otherwise);
  Result<std::optional<Expression>> expression(std::string_view command);
  Result<std::optional<int64_t>> integer(std::string_view command);
  /// Reads a number with K, M, G or T, or an expression. The result is in units of `unit`, as a
  /// bare number is.
  Result<std::optional<Expression>> size(std::string_view command, Bytes unit);

  /// The expression of one of the job's attributes, if it has one of that name.
  Result<std::optional<Expression>> attribute(const std::string& name);
  /// Evaluates an expression over the job's attributes. `others` is asked for any that the job
  /// lacks.
  Result<Value> value_of(const Expression& expression, const Attributes& others);
  /// Evaluates an expression for a job that is yet to start, to a number.
  Result<int64_t> integer_of(const Expression& expression);

  /// Where the command that was read last stands, for messages.
  [[nodiscard]] const std::string& place() const { return place_; }
  /// Makes this command the one that place() names.
  void blame(std::string_view command) { (void)pattern(command); }
  /// The values that expressions have been made of since the last call.
  std::map<std::string, std::string> take_read() { return std::exchange(read_, {}); }

  [[nodiscard]] const Macros& macros() const { return *macros_; }
  [[nodiscard]] const Submitter& submitter() const { return expander_.submitter(); }

 private:
  Result<std::string> fill_machine_macros(std::string text);
  Result<std::string> machine_macro(std::string_view body);

  const Macros* macros_;
  Expander expander_;
  std::string place_;
  std::map<std::string, std::string> read_;
  size_t depth_ = 0;
  size_t steps_ = 0;
};

inline constexpr Bytes kKibibyte = kibibytes(1);
inline constexpr Bytes kMebibyte = mebibytes(1);

}  // namespace drover::frontend::condor
