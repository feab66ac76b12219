#include "actors/journal/job_registrar.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/job/job.hpp"
#include "actors/queue/queue.hpp"
#include "core/protocol/job_variants.hpp"
#include "core/protocol/pipeline.hpp"

namespace drover {

void JobRegistrar::accept(Submission submission, Outbox& out) {
  if (submission.submit.provenance) {
    accept_imported(std::move(submission), out);
  } else {
    accept_new(std::move(submission), out);
  }
}

void JobRegistrar::accept_new(Submission submission, Outbox& out) {
  if (const Result<> allowed = quotas_->check(submission, *policy_); !allowed) {
    refuse_submission(submission, allowed.error(), out);
    return;
  }
  BatchBuilder& builder = journal_->builder();
  if (std::vector<JobSpec>& jobs = submission.submit.jobs; submission.is_trial) {
    std::vector<std::string> warnings = notices_.warnings_for(jobs);
    if (jobs.front().sweep) {
      jobs.front().sweep->pages.clear();
    }
    out.answer(submission.caller.request,
               SubmissionChecked{builder.peek_job_number(policy_->next_job),
                                 std::move(jobs.front()), std::move(warnings)});
    return;
  }
  const std::string& owner = submission.caller.user;
  for (const Attachment& attachment : submission.submit.attachments) {
    builder.add(owner, attachment);
  }
  // The jobs get consecutive numbers. Members that need numbers of their own come after them all.
  Submit& submit = submission.submit;
  const JobNumber first = builder.next_job_number(policy_->next_job);
  builder.take_numbers(count_jobs(submit) - 1);
  Submitted submitted{.first = first, .warnings = notices_.warnings_for(submit.jobs)};
  uint64_t number = value_of(first);
  const Pipeline pipeline(submit);
  take_jobs(submit, [&](JobSpec&& spec) {
    pipeline.resolve(spec, first);
    add({JobNumber{number++}, owner, now_, std::move(spec), submission.caller.host, first});
  });
  journal_->add(Receipt{submission.caller, pack(Response(std::move(submitted)))}, now_);
}

void JobRegistrar::accept_imported(Submission submission, Outbox& out) {
  journal_->flush_and_wait(now_, out);  // The store must show every number that is taken.
  const Reader reader = journal_->reader();
  const ImportedIdentity& origin = submission.submit.provenance.value();
  JobSpec& spec = submission.submit.jobs.front();
  if (const auto number = reader.imported(origin.number)) {
    out.to_queue(spec.queue, JobsLeft{origin.owner, spec.size()});
    out.answer(submission.caller.request, Submitted{.first = *number, .was_there = true});
    return;
  }
  BatchBuilder& builder = journal_->builder();
  const JobNumber number = reader.definition(reader.resolve({origin.number}).number)
                               ? builder.next_job_number(policy_->next_job)
                               : origin.number;
  builder.skip_past(number);
  builder.add_import(origin.number, number);
  for (const Attachment& attachment : submission.submit.attachments) {
    builder.add(origin.owner, attachment);
  }
  add({number, origin.owner, std::min(origin.submitted, now_), std::move(spec), origin.submit_host,
       number});
  journal_->add(Receipt{submission.caller, pack(Response(Submitted{number}))}, now_);
}

void JobRegistrar::add(JobDefinition job) {
  BatchBuilder& builder = journal_->builder();
  job.first_event = builder.next_event();
  if (job.spec.numbers_members && job.spec.array) {
    job.first_member_number = builder.take_numbers(job.spec.size());
  }
  if (!job.spec.campaign.empty()) {
    job.spec.campaign = campaign_name(job.spec.campaign, job.first_of_submission);
  }
  JobStatus status = initial_status(job);
  if (job.spec.sweep) {
    const std::vector<std::string> pages = std::exchange(job.spec.sweep->pages, {});
    builder.add_rows(job.number, pages);
    if (job.spec.varies_by_row()) {
      // The job's actor finds the other members that are like the first, once that one has started.
      const MemberIndex first = job.spec.array.value().indexes.ranges.front().first;
      const RowPage page = decode<RowPage>(pages.at(RowPage::page_of(first))).value();
      status.array.value().next = {page.rows.at(RowPage::position_of(first)).request, 1};
    }
  }
  builder.add(job, status);
  campaigns_->on_arrival(job, builder);
  Demand demand = demand_of(job, status);
  quotas_->count(demand.who, status.state_counts());
  // A job's actor starts from its record, so no other actor hears of the job before the sync.
  if (demand.starts > 0) {
    journal_->after_sync().demands.demands.push_back(std::move(demand));
  }
  if (needs_tracking(job.spec, status)) {
    journal_->after_sync().waiting.jobs.push_back(job.number);
  }
  if (auto notice = notices_.for_arrival(job, status, now_)) {
    journal_->add(std::move(*notice));
  }
}

}  // namespace drover
