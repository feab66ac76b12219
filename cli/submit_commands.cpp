#include "cli/submit_commands.hpp"

#include <algorithm>

#include "cli/job_listing.hpp"
#include "client/connection/queries.hpp"
#include "client/options/job_drafting.hpp"
#include "client/options/jobs_file.hpp"
#include "client/options/resubmission.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/sweeps/sweep_drafting.hpp"
#include "client/text/table.hpp"
#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"
#include "core/protocol/pipeline.hpp"
#include "dialects/common/options.hpp"
#include "dialects/condor/dag/translation.hpp"
#include "dialects/condor/language/submit_file.hpp"
#include "dialects/condor/translation.hpp"
#include "dialects/registry.hpp"

namespace drover::frontend {
namespace {

using Drafter = std::function<Result<Draft>(const Submitter&)>;

/// Adds the job, as a sweep if the arguments have a table.
Result<> add_job(const SubmitArgs& args, const Submitter& submitter, SubmissionBuilder& builder,
                 const Drafter& draft) {
  const auto add = [&](Draft job) { return builder.add(std::move(job)); };
  if (!args.each && !args.each_line) {
    return draft(submitter).and_then(add);
  }
  DROVER_TRY(const RowTable table,
             args.each ? RowTable::read(*args.each) : RowTable::read_lines(*args.each_line));
  return draft_sweep(table, submitter, draft).and_then(add);
}

Result<> add_script(const Script& script, const std::vector<std::string>& arguments,
                    const SubmitArgs& args, const Submitter& submitter, SubmissionBuilder& builder,
                    Warnings& warnings) {
  const auto add = [&](Draft draft) { return builder.add(std::move(draft)); };
  const bool is_dag = condor::is_dag_file(script);
  if (!is_dag && !condor::is_submit_file(script)) {
    DROVER_TRY(const JobScript job, JobScript::from(script, pick_dialect, warnings));
    return add_job(args, submitter, builder, [&](const Submitter& who) {
      return job.draft(arguments, args.choices, who, warnings);
    });
  }
  DROVER_CHECK(args.each || args.each_line ? unsupported("--each with a submit file or a DAG")
                                           : Result<>{});
  for (const ChosenOption& choice : args.choices) {
    DROVER_CHECK(choice.option->name == "array" ? unsupported("--array with a submit file")
                                                : Result<>{});
  }
  const AdjustDraft adjust = [&](Draft& draft) { return apply(args.choices, draft, submitter); };
  if (is_dag) {
    DROVER_CHECK(arguments.empty() ? Result<>{} : unsupported("an argument for a DAG"));
    // The names of steps hold within a submission, so those of two files would be mixed up.
    DROVER_CHECK(args.operands.size() == 1 ? Result<>{} : unsupported("a DAG beside other files"));
    return condor::translate_dag(script, submitter, warnings, adjust, add);
  }
  return condor::translate(script, arguments, builder.jobs().empty(), submitter, warnings, adjust,
                           add);
}

Result<> add_file(const std::string& path, const std::vector<std::string>& arguments,
                  const SubmitArgs& args, const Submitter& submitter, SubmissionBuilder& builder) {
  if (std::error_code error; path != "-" && !std::filesystem::exists(path, error) && !error) {
    return fail(Fault::system, "there is no script {}; to run a command, put -- before it",
                quote(path));
  }
  Warnings warnings;
  Result<> added = condor::read_script_or_dag(path).and_then([&](const Script& script) {
    return add_script(script, arguments, args, submitter, builder, warnings);
  });
  std::ranges::for_each(warnings, warn);
  return added;
}

void print_requests(const std::vector<JobSpec>& jobs, bool as_list, Format format) {
  if (format == Format::json && !as_list) {
    print(json::request(jobs.front()) + "\n");
    return;
  }
  json::List list;
  Table table(
      {{"NAME"}, {"QUEUE"}, {"NODES"}, {"CORES"}, {"MEM"}, {"LIMIT"}, {"ARRAY"}, {"OUTPUT"}});
  for (const JobSpec& spec : jobs) {
    const auto number = [](std::optional<uint64_t> n) { return n ? std::to_string(*n) : "-"; };
    const auto memory = spec.resources.total(kMemory);
    const bool may_share = spec.resources.nodes() > 1 &&
                           std::ranges::any_of(spec.resources.chunks, &Chunk::may_share_node);
    format == Format::json
        ? list.add(json::request(spec))
        : table.add({{spec.name},
                     {spec.queue.empty() ? "-" : spec.queue},
                     {(may_share ? "up to " : "") + number(spec.resources.nodes())},
                     {number(spec.resources.total(kCores))},
                     {memory ? format_size({*memory}) : "-"},
                     {spec.time_limit ? format_duration(*spec.time_limit) : "-"},
                     {spec.array ? to_string(*spec.array) : "-"},
                     {spec.command.output}});
  }
  format == Format::json ? list.close() : table.print();
}

bool is_server_there() {
  constexpr Duration kPatience = std::chrono::seconds(2);
  const Result<CallerView> answer = connect(kPatience).and_then(
      [](Client client) { return client.call<CallerView>(DescribeCaller{}); });
  return answer.has_value();
}

Result<Exit> dry_run(const SubmitArgs& args, Format format) {
  const bool asks_server = !args.offline && is_server_there();
  DROVER_TRY(Submit request, build_submission(args, false, asks_server));
  DROVER_CHECK(Pipeline(request).check(request));
  if (asks_server) {
    DROVER_TRY(const auto checked, ask<SubmissionChecked>(CheckSubmission{request}));
    std::ranges::for_each(checked.warnings, warn);
  } else if (!args.offline) {
    report(
        "no server answers, so it is not known whether the queue, account and QOS exist and are "
        "open to you, whether any node and the limits allow this job, or whether the jobs that it "
        "waits for exist");
  }
  expand_variants(request);
  print_requests(request.jobs, args.from || request.jobs.size() > 1, format);
  return Exit::success;
}

Result<Exit> send_and_print(Client& client, Submit request, Format format) {
  DROVER_TRY(const std::vector<JobId> ids, send_together(client, std::move(request)));
  json::List list;
  for (const JobId& id : ids) {
    format == Format::json ? list.add(json::change(id, nullptr)) : print(to_string(id) + "\n");
  }
  if (format == Format::json) {
    list.close();
  }
  return Exit::success;
}

}  // namespace

Result<Submit> build_submission(const SubmitArgs& args, bool operands_are_scripts,
                                bool may_ask_server) {
  DROVER_TRY(Submitter submitter, Submitter::here());
  submitter.may_ask_server = may_ask_server;
  SubmissionBuilder builder(submitter, args.chain);
  if ((args.each == "-" || args.each_line == "-") &&
      (std::ranges::count(args.operands, "-") > 0 ||
       (operands_are_scripts && args.operands.size() > 1))) {
    return fail(Fault::conflict, "standard input can be read only once; put the table in a file");
  }
  std::vector<std::string> arguments = args.after_dashes.value_or(std::vector<std::string>{});
  if (args.from) {
    if (!args.operands.empty() || args.after_dashes) {
      return fail(Fault::invalid, "--from takes its jobs from the file; give no script or command");
    }
    DROVER_CHECK(read_jobs_file(*args.from, args.choices, submitter, pick_dialect, builder));
  } else if (args.operands.empty()) {
    if (arguments.empty()) {
      return fail(Fault::invalid, "nothing to run; give a script, '-- COMMAND', or --from FILE");
    }
    DROVER_CHECK(add_job(args, submitter, builder, [&](const Submitter& who) {
      return draft_command(arguments, args.choices, who);
    }));
  } else if (operands_are_scripts) {
    for (const std::string& path : args.operands) {
      DROVER_CHECK(add_file(path, arguments, args, submitter, builder));
    }
  } else {
    arguments.insert(arguments.begin(), args.operands.begin() + 1, args.operands.end());
    DROVER_CHECK(add_file(args.operands.front(), arguments, args, submitter, builder));
  }
  return builder.take();
}

Result<std::vector<JobId>> send_together(Client& client, Submit submit) {
  std::vector<JobId> ids(count_jobs(submit));
  const std::string campaign = submit.jobs.front().campaign;
  DROVER_TRY(const Submitted submitted, client.call<Submitted>(std::move(submit)));
  if (const std::string name = campaign_name(campaign, submitted.first); name != campaign) {
    report(fmt::format("the campaign is {}", printable(name)));
  }
  std::ranges::for_each(submitted.warnings, warn);
  for (uint64_t number = value_of(submitted.first); JobId & id : ids) {
    id.number = JobNumber{number++};
  }
  return ids;
}

Result<Exit> submit(const SubmitArgs& args, Format format) {
  if (args.dry_run) {
    return dry_run(args, format);
  }
  DROVER_TRY(Submit request, build_submission(args, false, true));
  DROVER_TRY(Client client, connect());
  return send_and_print(client, std::move(request), format);
}

Result<Exit> resubmit(const JobRange& range, const std::vector<ChosenOption>& choices,
                      Format format) {
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Client client, connect());
  DROVER_TRY(Submit request, resubmission_of(client, range, choices, submitter));
  return send_and_print(client, std::move(request), format);
}

}  // namespace drover::frontend
