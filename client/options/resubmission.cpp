#include "client/options/resubmission.hpp"

#include <algorithm>

#include "client/connection/queries.hpp"
#include "client/options/failure_options.hpp"
#include "client/submission/submission_builder.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover::frontend {
namespace {

Result<> check_is_owners(const JobView& job) {
  return is_redacted(job)
             ? fail(Fault::forbidden,
                    "job {} belongs to {}; only its owner may have its script, on a login host",
                    to_string(job.id), job.definition.owner)
             : Result<>{};
}

Result<std::string> read_attachment(Client& client, const JobView& job, const Digest& digest) {
  Result<Attachment> found = client.call<Attachment>(ReadAttachment{digest});
  return found ? Result<std::string>(std::move(found->content))
               : fail_at("job " + to_string(job.id), found.error());
}

Result<> add_attachments(Client& client, const JobView& job, Draft& draft) {
  Command& command = draft.spec.command;
  if (command.script) {
    DROVER_TRY(std::string script, read_attachment(client, job, *command.script));
    draft.script = std::make_shared<std::string>(std::move(script));
    draft.script_kind = command.is_powershell ? ScriptKind::powershell : ScriptKind::other;
  }
  for (const std::optional<Digest>& digest :
       {std::optional(command.environment),
        std::exchange(command.added_environment, std::nullopt)}) {
    if (digest) {
      DROVER_TRY(const Environment part,
                 read_attachment(client, job, *digest).and_then(decode<Environment>));
      draft.added.append(part);
    }
  }
  return {};
}

/// Members keep their indexes, so a row that is left out stays as an empty one.
Result<> add_rows(Client& client, JobView& job, JobSpec& spec,
                  const std::vector<std::string>& replaced) {
  Sweep& sweep = spec.sweep.value();
  const IndexSet& wanted = spec.array.value().indexes;
  RowPage page;
  MemberIndex rows = 0;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& member) {
    if (!wanted.contains(member.id.index.value())) {
      return;
    }
    SweepRow row{.request = member.status.request};
    std::ranges::for_each(replaced, [&](const std::string& name) { row.request.drop(name); });
    row.request = sweep.request_of(row);
    for (; rows < *member.id.index; ++rows) {
      row.values = rows + 1 == *member.id.index ? member.status.row
                                                : std::vector<std::string>(sweep.columns.size());
      page.rows.push_back(row);
      if (page.rows.size() == RowPage::kRows) {
        sweep.pages.push_back(encode(std::exchange(page, {})));
      }
    }
  }));
  if (!page.rows.empty()) {
    sweep.pages.push_back(encode(page));
  }
  return {};
}

Result<> narrow_to(const JobRange& range, JobSpec& spec) {
  if (!range.id.index && !range.members) {
    return {};
  }
  IndexSet kept;
  spec.array.value_or(ArraySpec{}).indexes.for_each([&](MemberIndex index) {
    if (range.contains(index)) {
      kept.append(index);
    }
  });
  if (kept.ranges.empty()) {
    return fail(Fault::unknown_job, "job {} has no such members", value_of(range.id.number));
  }
  spec.array.value().indexes = std::move(kept);
  return {};
}

JobSpec as_new(JobSpec spec) {
  spec.queue = join(spec.queue_names(), ",");
  spec.other_queues.clear();
  spec.hold = false;
  spec.start_after = spec.start_before = spec.deadline = std::nullopt;
  spec.dependencies.clear();
  spec.expected_dependencies = 0;
  spec.throttle.reset();
  spec.command.output_rules.submission.reset();
  return spec;
}

}  // namespace

Result<std::vector<RequestChange>> request_changes_of(const std::vector<ChosenOption>& choices) {
  std::vector<RequestChange> changes;
  for (const ChosenOption& choice : choices) {
    const std::string_view resource = choice.option->traits.resource;
    if (resource.empty()) {
      return fail(Fault::unsupported,
                  "a retry can change only cores, mem, gpus and time; for {}, retry with a hold, "
                  "and alter the job",
                  choice.place);
    }
    std::erase_if(changes, [&](const RequestChange& one) {
      return cut(one.resource, ':').first == resource;
    });
    RequestChange& change = changes.emplace_back(RequestChange{
        .resource = std::string(resource), .factor = number_before('x', choice.value)});
    Draft draft;
    DROVER_CHECK(change.factor ? Result<>{} : apply({choice}, draft, {}));
    if (const auto total = total_in(draft.spec.resources, resource)) {
      change = {total->resource, total->value};
    } else if (draft.spec.time_limit) {
      change.value = static_cast<uint64_t>(draft.spec.time_limit->count());
    }
  }
  return changes;
}

Result<std::string> script_of_job(Client& client, const JobView& job) {
  DROVER_CHECK(check_is_owners(job));
  const JobSpec& spec = job.definition.spec;
  if (spec.command.script) {
    return read_attachment(client, job, *spec.command.script);
  }
  std::vector<std::string> words;
  for (std::string word : spec.command.arguments) {
    if (spec.sweep) {
      word = with_row(word, spec.sweep->columns, job.status.row);
      word = job.id.index ? resolve_path(job, word, client.server_name())
                          : replace_all(word, "{=", "{");
    }
    words.push_back(shell_word(word));
  }
  return join(words, " ") + "\n";
}

bool suits_resubmission(const JobOption& option) {
  return option.traits.is_alterable ||
         is_one_of(option.name,
                   "campaign hold env retries retry-on retry-delay retry-mem max-failures");
}

Result<Submit> resubmission_of(Client& client, const JobRange& range,
                               const std::vector<ChosenOption>& choices,
                               const Submitter& submitter) {
  DROVER_TRY(const JobView named, find_job(client, range.id));
  DROVER_TRY(JobView job, named.id.index ? find_job(client, {named.id.number}) : named);
  DROVER_CHECK(check_is_owners(job));
  if (job.definition.spec.command.is_interactive) {
    return fail(Fault::unsupported, "job {} was interactive; start another with 'drover shell'",
                to_string(job.id));
  }
  Draft draft{.spec = as_new(job.definition.spec), .may_share_targets = true};
  DROVER_CHECK(narrow_to({named.id, range.members}, draft.spec));
  DROVER_CHECK(add_attachments(client, job, draft));
  DROVER_CHECK(apply(choices, draft, submitter));
  std::vector<std::string> replaced;
  replaced.reserve(choices.size());
  for (const ChosenOption& choice : choices) {
    replaced.emplace_back(choice.option->traits.resource);
  }
  DROVER_CHECK(draft.spec.sweep ? add_rows(client, job, draft.spec, replaced) : Result<>{});
  SubmissionBuilder builder(submitter);
  DROVER_CHECK(builder.add(std::move(draft)));
  return builder.take();
}

}  // namespace drover::frontend
