#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "client/submission/dialect.hpp"
#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

// Helpers with which the translators of several dialects fill in a draft. Paths and the values of
// variables are templates: text with placeholders such as {job}, which the node fills in.

namespace drover::frontend {

/// A variable's name, and the template of its value.
using VariablePattern = std::pair<std::string_view, std::string_view>;

/// Adds variables to the job. If a template expands to nothing, its variable does not apply to the
/// job and is left unset.
void add_variables(Draft& draft, std::span<const VariablePattern> patterns);
void set_variable(Draft& draft, std::string name, std::string pattern);
/// Adds a variable that shows a part of the job's request, such as its cores, and that changes when
/// the job is altered. It is unset while the job does not ask for that part.
void bind_variable(Draft& draft, std::string name, RequestField field);
/// Adds HOME, USER and the other variables that a login would set, and a plain PATH if the job
/// inherits none.
void add_login_variables(Draft& draft);
/// Adds one variable that the option at `place` names. Without a `given` value, it takes the
/// submitter's.
Result<> pass_variable(const std::string& name, const std::optional<std::string>& given,
                       const std::string& place, const Submitter& submitter, Draft& draft,
                       Warnings& warnings);
/// Adds the variables in a list such as "A,B=x,C='y,z'". A name without a value takes the value
/// that it has for the submitter.
Result<> pass_variables(const Option& option, const Submitter& submitter, Draft& draft,
                        Warnings& warnings);

/// What becomes of a percent sign before a letter that has no meaning.
enum class UnknownLetter : uint8_t { is_refused, stays };

/// Turns a file pattern such as "out.%3a" into a template. `meanings` has a template for each
/// letter. A width pads only numbers and the placeholders that stand for numbers.
Result<std::string> percent_template(std::string_view text,
                                     const std::map<char, std::string>& meanings,
                                     UnknownLetter unknown = UnknownLetter::is_refused);
/// Makes a path template absolute, starting from `folder`. If the path is empty or names a folder,
/// the file there is called `default_name`.
std::string resolve_output_path(const std::string& path, const std::string& folder,
                                std::string_view default_name);

/// Reads a size in which a number without a unit means megabytes.
Result<Bytes> parse_megabytes(std::string_view text);

/// Gives the job's script these arguments. They need quoting for a login shell, so call this only
/// once the draft knows whether it has one.
void add_arguments(Draft& draft, const Arguments& arguments);
/// Makes a script that runs this program with these arguments.
Script script_running(const Arguments& command);

}  // namespace drover::frontend
