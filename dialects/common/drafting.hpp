#pragma once

#include <map>
#include <span>

#include "client/submission/dialect.hpp"
#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

// What the translations of several dialects have in common.

namespace drover::cli {

/// A variable's name, and the template of its value.
using VariablePattern = std::pair<std::string_view, std::string_view>;

/// One whose template comes to nothing does not apply to the job, and is left unset.
void add_variables(Draft& draft, std::span<const VariablePattern> patterns);
void set_variable(Draft& draft, std::string name, std::string pattern);
/// A variable that quotes the request, and follows it through alterations. It is unset while the
/// job asks for none of that.
void bind_variable(Draft& draft, std::string name, RequestField field);
/// HOME, USER and the others that a login gives, and a plain PATH if none is inherited.
void add_login_variables(Draft& draft);
/// "A,B=x,C='y,z'". A bare name takes the submitter's value.
Result<> pass_variables(const Option& option, const Submitter& submitter, Draft& draft,
                        Warnings& warnings);

/// Turns text such as "out.%3a" into a template. Each value is a template, or a placeholder's name
/// in braces, which alone may be padded.
Result<std::string> percent_template(std::string_view text,
                                     const std::map<char, std::string>& meanings);
/// Makes a path template absolute, and gives one that names a folder the `usual` file name.
std::string resolve_output_path(const std::string& path, const std::string& folder,
                                std::string_view usual);

/// A size in which a bare number is megabytes.
Result<Bytes> parse_megabytes(std::string_view text);

/// Gives the job's script these arguments. Call it once the draft knows whether it has a login
/// shell.
void add_arguments(Draft& draft, const Arguments& arguments);
/// A script that runs this program.
Script script_running(const Arguments& command);

}  // namespace drover::cli
