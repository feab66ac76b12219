#include "actors/queue/queue.hpp"

#include "tests/actors/fixture.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

Error refusal_in(const RecordingOutbox& out) {
  CHECK(out.all<Submission>().empty());
  return response_in<Error>(out.only<Answer>().response);
}

JobSpec job_with_cores(uint64_t cores) {
  JobSpec spec;
  spec.resources.set_per_node(kCores, cores);
  return spec;
}

}  // namespace

TEST_CASE("a queue fills in only what a job leaves open") {
  Queue queue("batch", {.queues = {{.name = "batch", .default_cores = 2, .default_time = 1h}}});
  const std::vector<JobSpec> jobs =
      deliver(queue, submission_of({{.time_limit = 5min}, job_with_cores(3)}))
          .only<Submission>()
          .submit.jobs;
  CHECK(jobs.at(0).time_limit == Duration(5min));
  CHECK(jobs.at(0).resources.total(kCores) == 2U);
  CHECK(jobs.at(1).time_limit == Duration(1h));
  CHECK(jobs.at(1).resources.total(kCores) == 3U);
}

TEST_CASE("one job over a queue's limit refuses its whole submission, and is named") {
  Queue queue("batch", {.queues = {{.name = "batch", .max_time = 1h, .max_jobs = 2}}});
  const Error error =
      refusal_in(deliver(queue, submission_of({{}, {.name = "long", .time_limit = 2h}})));
  CHECK(error.fault == Fault::over_limit);
  CHECK_THAT(error.message, Contains("job 2 of 2") && Contains("long"));
  CHECK(deliver(queue, submission_of({{}, {}})).all<Submission>().size() == 1);
}

TEST_CASE("a queue counts each member of an array against its owner, until it ends") {
  Queue queue("batch", {.queues = {{.name = "batch", .max_jobs_per_user = 3}}});
  const Submission one_more = submission_of({JobSpec{}});
  deliver(queue, submission_of({{.array = parse_array("1-3").value()}}));
  CHECK(refusal_in(deliver(queue, one_more)).fault == Fault::user_queue_full);
  CHECK(deliver(queue, submission_of({JobSpec{}}, "bob")).all<Submission>().size() == 1);
  deliver(queue, JobsLeft{"ann", 1});
  CHECK(deliver(queue, one_more).all<Submission>().size() == 1);
}

TEST_CASE("a queue refuses a job that fits no node, but only once a node has joined") {
  Queue queue("batch", {});
  const Submission large = submission_of({job_with_cores(8)});
  CHECK(deliver(queue, large).all<Submission>().size() == 1);
  deliver(queue, NodeRecord{.name = "n1", .capacity = {4}});
  CHECK_THAT(refusal_in(deliver(queue, large)).message, Contains("can never run"));
}

TEST_CASE("a refusal takes a submission off the counts of the queues that it has passed") {
  const Policy policy{.queues = {{.name = "batch"}, {.name = "shut", .is_enabled = false}}};
  Queue first("batch", policy);
  Queue second("shut", policy);
  Submission submission = submission_of({{}, {}, {.queue = "shut"}});
  submission.route = {"batch", "shut"};
  const RecordingOutbox out = deliver(second, deliver(first, submission).only<Submission>());
  CHECK(refusal_in(out).fault == Fault::queue_closed);
  CHECK(out.only<JobsLeft>().jobs == 2);
}

TEST_CASE("a queue that has left the configuration accepts no more jobs") {
  Queue queue("batch", {});
  deliver(queue, Policy{.queues = {{.name = "other"}}});
  CHECK(refusal_in(deliver(queue, submission_of({JobSpec{}}))).fault == Fault::queue_full);
}

}  // namespace drover::test
