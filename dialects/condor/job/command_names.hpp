#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/condor/language/queue_statement.hpp"

// Which names in a submit file are commands, and which of those Drover carries out.
namespace drover::frontend::condor {

/// Returns the names under which a command may be given, separated by blanks. The first that is
/// defined counts.
std::string_view spellings_of(std::string_view command);

/// Writes a macro's name as a file would, with + for an attribute.
std::string shown_name(std::string_view name);

/// Returns the site's own resource that a command such as request_licences asks for, or nothing.
std::string_view site_resource_of(std::string_view name);

/// Refuses the commands that are not supported. It warns of those that have no effect, of macros
/// that nothing uses, and of macros that are used but not defined.
Result<> check_names(const std::vector<QueueStatement>& statements, const Macros& predefined,
                     Warnings& warnings);

}  // namespace drover::frontend::condor
