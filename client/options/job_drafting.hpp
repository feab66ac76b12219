#pragma once

#include <string>
#include <vector>

#include "client/options/job_options.hpp"
#include "client/submission/dialect.hpp"

// Makes a draft of a script or a command, and the options that were chosen for it.
namespace drover::frontend {

/// A script whose directives have been read, from which any number of jobs can be drafted.
class JobScript {
 public:
  static Result<JobScript> read(const std::string& path, DialectPicker pick_dialect,
                                std::vector<std::string>& warnings);
  static Result<JobScript> from(Script script, DialectPicker pick_dialect,
                                std::vector<std::string>& warnings);

  /// `choices` win over the script's #DROVER lines, which win over another scheduler's directives.
  Result<Draft> draft(const std::vector<std::string>& arguments,
                      const std::vector<ChosenOption>& choices, const Submitter& submitter,
                      std::vector<std::string>& warnings) const;

 private:
  Script script_;
  DirectiveTranslator translate_;  ///< Empty if it has no directives for another scheduler.
  std::vector<ChosenOption> own_choices_;
};

Result<Draft> draft_command(std::vector<std::string> command,
                            const std::vector<ChosenOption>& choices, const Submitter& submitter);

/// With no command, the job is the user's shell.
Result<Draft> draft_interactive(std::vector<std::string> command,
                                const std::vector<ChosenOption>& choices,
                                const Submitter& submitter);

}  // namespace drover::frontend
