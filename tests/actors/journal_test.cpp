#include "actors/job/job.hpp"
#include "tests/actors/fixture.hpp"

namespace drover::test {
namespace {

std::vector<Notice> notices_in(const Reader& reader) {
  std::vector<Notice> notices;
  reader.for_each_notice(0, [&](Notice notice) {
    notices.push_back(std::move(notice));
    return true;
  });
  return notices;
}

RecordingOutbox start_stored_job(JournalledStore& stored, JobNumber number) {
  Job job = Job::load(stored.reader, number).value();
  return stored.commit(deliver(job, Offer{allocation_on({"n1"})}));
}

}  // namespace

TEST_CASE("the journal tells nobody of a job before the job and its receipt are stored") {
  JournalledStore stored;
  const Submission submission = submission_of({JobSpec{}});
  const RecordingOutbox before = deliver(stored.journal, submission);
  CHECK(before.all<Answer>().empty());
  CHECK(before.all<Demands>().empty());
  CHECK_FALSE(stored.reader.definition(JobNumber{1}).has_value());

  const RecordingOutbox after = stored.flush();
  CHECK(response_in<Submitted>(after.only<Answer>().response).first == JobNumber{1});
  CHECK(after.only<Demands>().demands.size() == 1);
  CHECK(stored.reader.definition(JobNumber{1}).has_value());
  CHECK(stored.reader.receipt(submission.caller).has_value());
}

TEST_CASE("the journal asks for one flush for all the messages that arrive before it") {
  JournalledStore stored;
  CHECK(deliver(stored.journal, submission_of({{}, {}})).all<Flush>().size() == 1);
  CHECK(deliver(stored.journal, submission_of({JobSpec{}})).all<Flush>().empty());
  const RecordingOutbox out = stored.flush();
  CHECK(out.all<Flush>().empty());
  CHECK(response_in<Submitted>(out.all<Answer>().at(1).response).first == JobNumber{3});
  CHECK(deliver(stored.journal, submission_of({JobSpec{}})).all<Flush>().size() == 1);
}

TEST_CASE("orders to agents and the passivation of actors wait for the sync") {
  JournalledStore stored;
  CHECK(deliver(stored.journal, AgentDelivery{}).all<AgentDelivery>().empty());
  CHECK(deliver(stored.journal, Passivate{}).all<Passivate>().empty());
  CHECK(stored.flush().is_in_order<AgentDelivery, Passivate>());
}

TEST_CASE("after a failed write the journal reports the failure, and then says nothing") {
  const JournalledStore writable;
  Store read_only = Store::open(writable.folder.path(), Store::Access::read_only).value();
  JournalActor journal(read_only, BatchBuilder({}, {}), {}, {}, {});
  deliver(journal, submission_of({JobSpec{}}));
  const RecordingOutbox out = deliver(journal, Flush{});
  CHECK(out.all<StoreFailed>().size() == 1);
  CHECK(out.all<Answer>().empty());
  CHECK(deliver(journal, Flush{}).all<Answer>().empty());
}

TEST_CASE("a quota on queued jobs refuses a submission until one of them starts") {
  JournalledStore stored(
      {.sections = {{Credential::user, "ann", {.limits = {.queued = {.hard = 1}}}}}});
  const JobNumber first = stored.submit({});
  const RecordingOutbox out = deliver(stored.journal, submission_of({JobSpec{}}));
  CHECK(response_in<Error>(out.only<Answer>().response).fault == Fault::user_queue_full);
  start_stored_job(stored, first);
  CHECK(stored.submit({}) == JobNumber{2});
}

TEST_CASE("a change leaves a notice only if the server sends mail or keeps accounts") {
  const bool keeps_accounts = GENERATE(false, true);
  const bool sends_mail = GENERATE(false, true);
  JournalledStore stored({.keeps_accounts = keeps_accounts, .sends_mail = sends_mail});
  const JobNumber job = stored.submit({.mail = {.on_start = true}});
  const size_t on_arrival = notices_in(stored.reader).size();
  CHECK(on_arrival == (keeps_accounts ? 1U : 0U));

  const int on_start = keeps_accounts || sends_mail ? 1 : 0;
  CHECK(start_stored_job(stored, job).scribe_wakes == on_start);
  const std::vector<Notice> notices = notices_in(stored.reader);
  CHECK(notices.size() == on_arrival + on_start);
  CHECK((!notices.empty() && notices.back().is_mailed) == sends_mail);
}

TEST_CASE("a job that asks for mail is warned if the server cannot send any") {
  const bool sends_mail = GENERATE(false, true);
  JournalledStore stored({.sends_mail = sends_mail});
  deliver(stored.journal, submission_of({{.mail = {.on_end = true}}}));
  const auto submitted = response_in<Submitted>(stored.flush().only<Answer>().response);
  CHECK(submitted.warnings.empty() == sends_mail);
}

}  // namespace drover::test
