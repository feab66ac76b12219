// The commands qalter, qmove and qorder.

#include <algorithm>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/hold_kinds.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/commands/successors.hpp"
#include "dialects/pbs/extensions.hpp"
#include "dialects/pbs/translation.hpp"

namespace drover::frontend::pbs {
namespace {

/// Reads the id of a job or a whole array. It refuses a member, since all members share one
/// definition.
Result<JobNumber> whole_job(const std::string& operand) {
  DROVER_TRY(const JobId id, parse_job_name(operand));
  if (id.index) {
    return fail(Fault::invalid, "an array's members change together; name {}[]",
                value_of(id.number));
  }
  return id.number;
}

/// Returns the options that mean the same to qalter as to qsub, and refuses those that cannot be
/// changed.
Result<std::vector<Option>> options_like_qsubs(const ParsedArguments& words) {
  DROVER_CHECK(refuse_letters(words.options, "ckLnSuv"));
  std::vector<Option> options;
  for (const Option& option : words.options) {
    for (const auto& [key, value] : split_extensions(option.letter == 'W' ? option.value : "x=")) {
      DROVER_CHECK(is_one_of(key, "x depend") ? Result<>{} : unsupported("changing " + quote(key)));
    }
    if (option.letter != 'h' && option.letter != 't') {
      options.push_back(option);
    }
  }
  return options;
}

Result<> alter(Client& client, JobNumber number, const ParsedArguments& words,
               const std::vector<Option>& options, const Submitter& submitter) {
  DROVER_TRY(const JobView job, find_job(client, {number}));
  const JobSpec& before = job.definition.spec;
  Draft draft{before};
  DROVER_TRY(const std::vector<Dependency> successors, successors_in(options));
  DROVER_CHECK(check_successors(client, successors));
  draft.spec.dependencies.clear();
  Warnings warnings;
  DROVER_CHECK(apply_to_existing(draft, options, submitter, warnings));
  std::ranges::for_each(warnings, warn);
  if (draft.spec.dependencies.empty()) {
    draft.spec.dependencies = before.dependencies;
  }
  const JobSpec& after = draft.spec;
  const auto fixed_parts = [](const JobSpec& spec) {
    return std::tuple(spec.command.nice, spec.command.max_file_size, spec.command.max_process_cpu,
                      spec.warning.value_or(Warning{}).lead, spec.command.prologue,
                      spec.command.epilogue, spec.expected_dependencies);
  };
  DROVER_CHECK(fixed_parts(before) == fixed_parts(after)
                   ? Result<>{}
                   : unsupported("changing nice, file, pcput, signal, prologue, epilogue or on:N"));
  Alteration change = difference(number, before, after);
  if (const auto limit = words.value('t')) {
    DROVER_CHECK(limit->starts_with('%') ? Result<>{} : unsupported("-t with anything but %N"));
    DROVER_TRY(change.max_running, parse_count(limit->substr(1)));
  }
  if (!options.empty() || change.max_running) {
    DROVER_CHECK(client.call<Done>(change));
  }
  DROVER_CHECK(add_successors(client, {number}, successors));
  if (const auto holds = words.value('h')) {
    DROVER_CHECK(check_choice(*holds, "n u o s"));
    DROVER_CHECK(client.call<Done>(
        Control{.action = holds == "n" ? Action::release : Action::hold,
                .job = {number},
                .holds = holds == "n" ? std::nullopt : std::optional(hold_kinds(*holds))}));
  }
  return {};
}

Result<int> qalter(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_short_options(arguments, "a:A:c:e:h:j:k:l:L:m:M:n:N:o:p:P:r:S:t:u:v:W:"));
  if (words.options.empty() || words.operands.empty()) {
    return fail(Fault::invalid,
                "say what to change in which jobs, as in: qalter -l walltime=2:00:00 12");
  }
  DROVER_TRY(const std::vector<Option> options, options_like_qsubs(words));
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Client client, connect_with({}));
  return for_each_operand(words.operands, [&](const std::string& operand) {
    return whole_job(operand).and_then(
        [&](JobNumber job) { return alter(client, job, words, options, submitter); });
  });
}

Result<int> qmove(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, ""));
  if (words.operands.size() < 2) {
    return fail(Fault::invalid, "name a queue, and then the jobs to move there");
  }
  const auto [queue, server] = cut(words.operands.front(), '@');
  DROVER_CHECK(!server || is_our_server(*server) ? Result<>{}
                                                 : unsupported("the server " + quote(*server)));
  const std::string name(queue);
  DROVER_TRY(Client client, connect_with({}));
  return for_each_operand({words.operands.begin() + 1, words.operands.end()},
                          [&](const std::string& operand) -> Result<> {
                            DROVER_TRY(const JobNumber job, whole_job(operand));
                            DROVER_CHECK(client.call<Done>(Alteration{.job = job, .queue = name}));
                            return {};
                          });
}

Result<int> qorder(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, ""));
  if (words.operands.size() != 2) {
    return fail(Fault::invalid, "name the two jobs that are to change places");
  }
  Swap swap;
  DROVER_TRY(swap.one, whole_job(words.operands[0]));
  DROVER_TRY(swap.other, whole_job(words.operands[1]));
  DROVER_TRY(Client client, connect_with({}));
  DROVER_CHECK(client.call<Done>(swap));
  return 0;
}

}  // namespace

constexpr Program kQalter{"qalter", R"(Usage: qalter OPTIONS ID...
Changes jobs, with qsub's options: -a -A -e -j -l -m -M -N -o -p -P -r, and -W x=.
-h u|o|s|n sets or clears a hold, and -t %N an array's running limit.
Of a running job, the name, mail and walltime can change; more time needs an operator.
Examples:
  qalter -l walltime=2:00:00,mem=8gb 12
  qalter -t %20 '14[]'
)",
                          qalter};

constexpr Program kQmove{
    "qmove", "Usage: qmove QUEUE ID...\nMoves jobs that have not started to another queue.\n",
    qmove};

constexpr Program kQorder{
    "qorder", "Usage: qorder ID ID\nHas two queued jobs change places in line.\n", qorder};

}  // namespace drover::frontend::pbs
