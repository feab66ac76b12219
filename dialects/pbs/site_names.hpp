#pragma once

#include <string>

#include "client/submission/dialect.hpp"
#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

// Reads the options that name something of the site that a script was written for. What this site
// lacks draws a warning in a directive, and is refused on the command line.
namespace drover::frontend::pbs {

/// Reads -q, which is "queue[@server]".
Result<> set_queue(const Option& option, JobSpec& spec, Warnings& warnings);

/// Reads -M.
Result<> set_recipients(const Option& option, Mail& mail, Warnings& warnings);

/// Checks -u, which is "user[@host],...". A job always runs as the user who submits it.
Result<> check_user(const Option& option, const Submitter& submitter, Warnings& warnings);

/// Turns the value of -d or -w into an absolute template.
Result<std::string> parse_directory(const Option& option, const Submitter& submitter,
                                    Warnings& warnings);

}  // namespace drover::frontend::pbs
