#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "client/submission/draft.hpp"
#include "core/base/error.hpp"

// The macros of a submit file. Each command is a macro too.
//
// Some values, such as a job's number, are known only on the node. Expanded text has a marker for
// each, which is the name of a placeholder between two control characters.
namespace drover::frontend::condor {

/// This host's processor, as HTCondor spells it.
#ifdef __aarch64__
inline constexpr std::string_view kOwnArchitecture = "aarch64";
#elif defined(__powerpc64__)
inline constexpr std::string_view kOwnArchitecture = "ppc64le";
#else
inline constexpr std::string_view kOwnArchitecture = "X86_64";
#endif

std::string marker(std::string_view placeholder);
bool has_marker(std::string_view text);
std::string without_markers(std::string_view text);
/// Refuses text from outside that has the control characters of a marker.
Result<> check_no_marker(std::string_view text);
/// Refuses expanded text that is needed at submission, if it has a marker.
Result<> check_known(std::string_view text);
/// Turns expanded text into a template.
std::string template_of(std::string_view text);

struct Definition {
  std::string value;
  std::string place;
  std::string attribute;  ///< For "+Name", that name as it was spelt.
};

/// The definitions by their names, which are in lower case. "+Name" is kept as "my.name".
using Macros = std::map<std::string, Definition, std::less<>>;

/// The macros that differ from job to job, such as $(Process) and a queue statement's variables.
/// They hide the file's macros of the same names.
using JobMacros = std::map<std::string, std::string, std::less<>>;

/// The macros that every file starts with, such as $(OpSys) and $(SUBMIT_FILE).
Macros predefined_macros(const std::string& file, const Submitter& submitter);

bool is_macro_name(std::string_view text);

/// A use of a macro or a function, such as "$(name:default)" or "$INT(name,%d)".
struct Reference {
  size_t begin = 0;
  size_t end = 0;
  std::string_view function;  ///< Empty for a plain macro.
  std::string_view body;      ///< What stands between the parentheses.
};

/// Finds the first reference from this position on. It passes over "$$(...)", which is filled in
/// later.
std::optional<Reference> find_reference(std::string_view text, size_t from = 0);

/// Replaces references by their values. It refers to its arguments, which must outlive it.
class Expander {
 public:
  /// Without a `seed`, it refuses the random functions.
  Expander(const Macros& macros, const JobMacros& own, const Submitter& submitter,
           std::optional<uint64_t> seed);

  /// The text of a macro, before it is expanded.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  Result<std::string> expand(std::string_view text);

  // The rest is for the functions, while expand() is at work.

  /// The expanded value of the macro with this name or, if there is none, the word itself.
  Result<std::string> value_or_itself(std::string_view word);
  /// A number from 0 up to, but not including, `count`.
  Result<uint64_t> draw(uint64_t count);
  [[nodiscard]] const Submitter& submitter() const { return *submitter_; }

 private:
  Result<std::string> substitute(std::string text);
  Result<std::string> value_of(const Reference& reference);

  const Macros* macros_;
  const JobMacros* own_;
  const Submitter* submitter_;
  std::optional<std::minstd_rand> random_;
  size_t steps_ = 0;
  size_t depth_ = 0;
};

}  // namespace drover::frontend::condor
