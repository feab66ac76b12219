#include "storage/usage_sums.hpp"

#include "client/connection/usage_table.hpp"
#include "client/text/dates.hpp"
#include "storage/expiry.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

Time at(const char* text) { return frontend::parse_moment(text, {}).value(); }

JobStatus attempt(Time start, Duration length, uint32_t cores) {
  return {.state = State::succeeded,
          .attempts = 1,
          .allocation = Allocation{.shares = {{.resources = {cores, mebibytes(100)}}},
                                   .time_limit = 4 * length},
          .started = start,
          .ended = start + length,
          .outcome = {.usage = Usage{length, mebibytes(10)}}};
}

/// A store with jobs of ann's that have ended.
struct Accounts {
  TempFolder folder;
  Store store = Store::open(folder.path() / "store", Store::Access::read_write).value();
  BatchBuilder builder{{}, {}};
  Credentials ann{"ann"};

  void commit() {
    builder.add_daily_usage(store.latest());
    REQUIRE(store.commit(builder.close_batch()));
  }

  void add(Time submitted, const JobStatus& job) {
    builder.restore({builder.next_job_number({}), ann.user, submitted}, job);
    builder.add(ann, charge_of(job, submitted, job.ended.value()));
    commit();
  }

  void forget_jobs() {
    const Time now = at("2027-03-01");
    expire(Reader(store.latest()), builder, {1h, now}, now, {});
    commit();
    REQUIRE_FALSE(Reader(store.latest()).definition(JobNumber{1}));
  }

  [[nodiscard]] std::vector<frontend::UsageRow> report(const frontend::ReportQuery& query) const {
    const Time now = at("2027-03-01");
    frontend::UsageTable sheet(query, now);
    sheet.fill(sum_usage(Reader(store.snapshot()), sheet.request(), now).value());
    return sheet.rows();
  }
};

}  // namespace

TEST_CASE("a job's hours are split among the periods that it ran in, and outlast its record") {
  Accounts accounts;
  accounts.add(at("2027-01-31 21:00"), attempt(at("2027-01-31 22:00"), 5h, 2));
  if (GENERATE(false, true)) {
    accounts.forget_jobs();
  }
  const std::vector<frontend::UsageRow> rows = accounts.report({.period = os::Period::month});
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].names[0].second == "2027-01");
  CHECK(rows[0].totals.core_hours == 4);
  CHECK(rows[0].totals.mean_wait() == 1h);
  CHECK(rows[0].totals.ended == 0);
  CHECK(rows[1].totals.core_hours == 6);
  CHECK(rows[1].totals.cpu.value() == 0.5);
  CHECK(rows[1].totals.memory.value() == 0.1);
  CHECK(rows[1].totals.time.value() == 0.25);
}

TEST_CASE("a report divides a day while the history has its jobs, and then counts it whole") {
  Accounts accounts;
  JobStatus first = attempt(at("2027-01-13 08:00"), 3h, 1);
  first.state = State::queued;
  accounts.builder.add(EarlierAttempt{{JobNumber{1}}, first});
  accounts.builder.add(accounts.ann, charge_of_earlier(first));
  JobStatus second = attempt(at("2027-01-13 12:00"), 2h, 1);
  second.attempts = 2;
  second.earlier_run_time = 3h;
  accounts.add(at("2027-01-13 08:00"), second);

  const frontend::ReportQuery query{
      .period = os::Period::week, .since = at("2027-01-13 10:00"), .until = at("2027-01-13 13:00")};
  const frontend::UsageRow row = accounts.report(query).at(0);
  CHECK(row.names[0].second == "2027-01-11");
  CHECK(row.totals.core_hours == 2);
  CHECK(row.totals.max_wait == 1h);

  accounts.forget_jobs();
  CHECK(accounts.report(query).at(0).totals.core_hours == 5);
  CHECK(accounts.report({.since = at("2027-01-14")}).empty());
}

TEST_CASE("imported jobs count once, however often their log is imported") {
  Accounts accounts;
  const std::vector<PastJob> log = {
      {.who = accounts.ann, .cores = 8, .ran = 2h, .ended = at("2020-05-05 12:00")}};
  for (int imports = 0; imports < 2; ++imports) {
    accounts.builder.add(log);
    accounts.commit();
  }
  const frontend::UsageRow row = accounts.report({.period = os::Period::day}).at(0);
  CHECK(row.names[0].second == "2020-05-05");
  CHECK(row.totals.core_hours == 16);
  CHECK(row.totals.ended == 1);
}

}  // namespace drover::test
