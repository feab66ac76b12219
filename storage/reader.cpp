#include "storage/reader.hpp"

#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <set>

#include "storage/selection.hpp"

namespace drover {

using keys::Key;
using keys::Table;

namespace {

struct LiveJob {
  JobDefinition definition;
  JobStatus status;
};

/// Decodes live jobs in the order of their numbers.
class LiveJobDecoder {
 public:
  explicit LiveJobDecoder(const View& view) : definitions_(view.cursor(Key(Table::definitions))) {}

  /// `live` is at the job's status. The memory that `job` has is reused.
  void decode(const Cursor& live, LiveJob& job) {
    const JobNumber number{keys::last_number(live.key())};
    if (!definitions_.advance_to(keys::definition(number))) {
      throw StoreDamaged(fmt::format("job {} has no definition", value_of(number)));
    }
    from_payload(payload_of(definitions_.value()), job.definition);
    if (const Result<> decoded = status_.decode(payload_of(live.value())); !decoded) {
      throw StoreDamaged(decoded.error().message);
    }
    job.status = status_.value();
  }

  /// Fills `jobs` with the next ones, and leaves `live` after them.
  void decode_some(Cursor& live, std::vector<LiveJob>& jobs) {
    constexpr size_t kAtOnce = 1024;
    size_t count = 0;
    for (; count < kAtOnce && live.valid(); live.next(), ++count) {
      decode(live, count < jobs.size() ? jobs[count] : jobs.emplace_back());
    }
    jobs.resize(count);
  }

 private:
  Cursor definitions_;
  /// Most queued jobs have the same status, so it is decoded only when its bytes differ.
  RepeatDecoder<JobStatus> status_;
};

/// Visits the first `count` live members that pass the test. A plain job is its own only member.
void visit_first(const Reader& reader, JobNumber job, const JobStatus& status, int64_t count,
                 bool (*test)(const JobStatus&),
                 const std::function<void(const JobId&, const JobStatus&)>& visit) {
  if (count == 0) {
    return;
  }
  if (!status.array) {
    visit({job}, status);
    return;
  }
  reader.for_each_member(job, JobReader::Members::live, 0,
                         [&](MemberIndex index, const JobStatus& member) {
                           if (test(member)) {
                             visit({job, index}, member);
                             --count;
                           }
                           return count > 0;
                         });
}

}  // namespace

template <class T>
std::optional<T> Reader::read(const Key& key) const {
  const auto record = view_.get(key);
  return record ? std::optional(from_record<T>(*record)) : std::nullopt;
}

template <class T>
std::vector<T> Reader::read_all(const Key& prefix) const {
  std::vector<T> all;
  for (Cursor cursor = view_.scan(prefix); cursor.valid(); cursor.next()) {
    all.push_back(from_record<T>(cursor.value()));
  }
  return all;
}

std::optional<JobDefinition> Reader::definition(JobNumber job) const {
  return read<JobDefinition>(keys::definition(job));
}

std::optional<JobStatus> Reader::record(const JobId& job) const {
  // A record may move to the other table between two reads: when it ends, and when it is retried.
  for (const bool ended : {false, true, false}) {
    if (auto found = read<JobStatus>(keys::status(job, ended))) {
      return found;
    }
  }
  return std::nullopt;
}

RowPage Reader::rows(JobNumber sweep, uint32_t page) const {
  return read<RowPage>(keys::rows(sweep, page)).value_or(RowPage{});
}

std::vector<JobNumber> Reader::skipped_after(JobNumber parent) const {
  std::vector<JobNumber> jobs;
  for (Cursor cursor = view_.scan(keys::skipped_after(parent)); cursor.valid(); cursor.next()) {
    jobs.push_back(JobNumber{keys::last_number(cursor.key())});
  }
  return jobs;
}

std::vector<CampaignRecord> Reader::campaigns() const {
  return read_all<CampaignRecord>(Key(Table::campaigns));
}

void Reader::for_each_member(JobNumber array, Members which, MemberIndex from,
                             const MemberVisitor& visit) const {
  const bool ended = which == Members::ended;
  Cursor cursor = view_.cursor(keys::members(array, ended));
  for (cursor.seek(keys::status({array, from}, ended).bytes()); cursor.valid(); cursor.next()) {
    const auto index = static_cast<MemberIndex>(keys::last_number(cursor.key()));
    if (!visit(index, from_record<JobStatus>(cursor.value()))) {
      return;
    }
  }
}

std::optional<std::string> Reader::attachment(const std::string& owner,
                                              const Digest& digest) const {
  return read<std::string>(keys::attachment(owner, digest));
}

JobDefinition Reader::as_of(JobDefinition present, uint32_t revision) const {
  if (revision >= present.revision) {
    return present;
  }
  Key key = Key(Table::earlier_definitions).add(present.number);
  Cursor cursor = view_.cursor(key);
  cursor.seek(key.add(uint64_t{revision}).bytes());
  if (!cursor.valid()) {
    return present;
  }
  auto earlier = from_record<JobDefinition>(cursor.value());
  earlier.spec.dependencies = std::move(present.spec.dependencies);
  return earlier;
}

JobId Reader::resolve(const JobId& id) const {
  if (id.index || view_.get(keys::definition(id.number))) {
    return id;
  }
  Cursor cursor = view_.cursor(Key(Table::member_numbers));
  cursor.seek_back(Key(Table::member_numbers).add(id.number).bytes());
  const auto array =
      cursor.valid() ? definition(from_record<JobNumber>(cursor.value())) : std::nullopt;
  const auto index = array ? array->spec.array.value().indexes.at(value_of(id.number) -
                                                                  keys::last_number(cursor.key()))
                           : std::nullopt;
  return array && index ? JobId{array->number, index} : id;
}

std::vector<JobStatus> Reader::earlier_attempts(const JobId& job, size_t most) const {
  std::vector<JobStatus> attempts;
  Cursor cursor = view_.cursor(keys::earlier_attempts(job));
  for (cursor.seek_back(keys::earlier_attempts(job).add(uint64_t{UINT32_MAX}).bytes());
       cursor.valid() && attempts.size() < most; cursor.previous()) {
    attempts.push_back(from_record<JobStatus>(cursor.value()));
  }
  std::ranges::reverse(attempts);
  return attempts;
}

UserRecord Reader::user(const std::string& name) const {
  return read<UserRecord>(Key(Table::users).add(name)).value_or(UserRecord{name});
}

std::optional<KnownAccount> Reader::account(const std::string& user,
                                            const std::string& host) const {
  return read<KnownAccount>(Key(Table::known_accounts).add(user).add(host));
}

std::vector<JobNumber> Reader::live_jobs_of(const std::string& user) const {
  std::vector<JobNumber> jobs;
  for (Cursor cursor = view_.scan(keys::of_user(user, false)); cursor.valid(); cursor.next()) {
    jobs.push_back(JobNumber{keys::last_number(cursor.key())});
  }
  return jobs;
}

JobNumber Reader::last_retired_job(const std::string& user) const {
  return read<UserRecord>(Key(Table::users).add(user)).value_or(UserRecord{}).last_retired_job;
}

std::vector<UserRecord> Reader::users() const { return read_all<UserRecord>(Key(Table::users)); }

std::vector<KnownAccount> Reader::accounts_of(const std::string& user) const {
  return read_all<KnownAccount>(Key(Table::known_accounts).add(user));
}

std::vector<JobNumber> Reader::first_live_jobs() const {
  std::vector<JobNumber> jobs;
  for (Cursor cursor = view_.scan(Key(Table::by_user)); cursor.valid();) {
    const std::string user(cursor.key().substr(1, cursor.key().find('\0') - 1));
    const std::string live = keys::of_user(user, false).bytes();
    if (cursor.seek(live); cursor.valid() && cursor.key().starts_with(live)) {
      jobs.push_back(JobNumber{keys::last_number(cursor.key())});
    }
    cursor.seek(Key(Table::by_user).add(user).bytes() + '\xFF');
  }
  return jobs;
}

bool Reader::has_seen(const std::string& user) const {
  return std::ranges::any_of(std::array{Table::by_user, Table::tokens, Table::known_accounts},
                             [&](Table table) { return view_.scan(Key(table).add(user)).valid(); });
}

std::optional<StoreMeta> Reader::meta() const { return read<StoreMeta>(keys::meta()); }

bool Reader::is_migrated() const { return meta().value_or(StoreMeta{}).format == kStoreFormat; }

std::optional<Packed<Response>> Reader::receipt(const Caller& caller) const {
  auto bytes = read<std::string>(keys::receipt(caller.user, caller.key));
  return bytes ? std::optional(Packed<Response>{std::move(*bytes)}) : std::nullopt;
}

std::optional<NodeRecord> Reader::node(const std::string& name) const {
  return read<NodeRecord>(Key(Table::nodes).add(name));
}

std::vector<NodeRecord> Reader::nodes() const { return read_all<NodeRecord>(Key(Table::nodes)); }

std::vector<QueueCounts> Reader::queue_counts() const {
  return read_all<QueueCounts>(Key(Table::queue_counts));
}

UsageHistory Reader::usage_history() const {
  return {read_all<UsageRecord>(Key(Table::usage)), read_all<RunRecord>(Key(Table::run_times)),
          read<Time>(Key(Table::imported_until))};
}

std::vector<Budget> Reader::budgets() const { return read_all<Budget>(Key(Table::budgets)); }

LedgerPage Reader::ledger(const ReadLedger& query) const {
  constexpr size_t kEntriesPerPage = 5000;
  const Key account = Key(Table::ledger).add(query.account);
  LedgerPage page;
  Cursor cursor = view_.cursor(account);
  for (cursor.seek(Key(account).add(std::max(query.since, Time{})).add(query.after + 1).bytes());
       cursor.valid() && !page.has_more; cursor.next()) {
    auto entry = from_record<LedgerEntry>(cursor.value());
    if (entry.time >= query.until) {
      break;
    }
    page.entries.push_back(std::move(entry));
    page.has_more = page.entries.size() == kEntriesPerPage;
  }
  return page;
}

std::vector<LedgerEntry> Reader::ledger_of(const JobId& job) const {
  Key prefix = Key(Table::ledger_by_job).add(job.number);
  std::vector<LedgerEntry> entries;
  for (Cursor cursor = view_.scan(job.index ? prefix.add(uint64_t{*job.index}) : prefix);
       cursor.valid(); cursor.next()) {
    const auto key = from_record<std::string>(cursor.value());
    const Key entry = Key(Table::ledger).add_unended(std::string_view(key).substr(1));
    if (std::optional<LedgerEntry> found = read<LedgerEntry>(entry)) {
      entries.push_back(std::move(*found));
    }
  }
  return entries;
}

std::vector<Reservation> Reader::bookings() const {
  return read<std::vector<Reservation>>(Key(Table::bookings)).value_or(std::vector<Reservation>{});
}

std::vector<Override> Reader::overrides() const {
  return read<std::vector<Override>>(Key(Table::overrides)).value_or(std::vector<Override>{});
}

Epoch Reader::restored_in() const { return meta().value_or(StoreMeta{}).restored_in; }

std::vector<WebToken> Reader::tokens(const std::optional<std::string>& user) const {
  Key prefix(Table::tokens);
  return read_all<WebToken>(user ? prefix.add(*user) : prefix);
}

std::optional<WebToken> Reader::token(const std::string& user, const Digest& digest) const {
  return read<WebToken>(keys::token(user, digest));
}

std::optional<JobNumber> Reader::imported(JobNumber origin) const {
  return read<JobNumber>(Key(Table::imports).add(origin));
}

void Reader::for_each_notice(uint64_t from, const std::function<bool(Notice)>& visit) const {
  Cursor cursor = view_.cursor(Key(Table::notices));
  cursor.seek(Key(Table::notices).add(from).bytes());
  while (cursor.valid() && visit(from_record<Notice>(cursor.value()))) {
    cursor.next();
  }
}

std::vector<Event> Reader::events_of(const JobId& job, size_t most) const {
  std::set<uint64_t> numbers = {definition(job.number).value_or(JobDefinition{}).first_event};
  for (const JobId& id : std::set{job, {job.number}}) {
    size_t added = 0;
    for (Cursor cursor = view_.scan(keys::events_of(id)); cursor.valid() && added++ < most;
         cursor.next()) {
      numbers.insert(keys::last_number(cursor.key()));
    }
  }
  std::vector<Event> events;
  for (auto number = numbers.begin(); number != numbers.end() && events.size() < most; ++number) {
    auto event = read<Event>(Key(Table::events).add(*number)).value_or(Event{});
    const bool is_own = event.job == job;
    // A member is submitted with its array and may be cancelled with it, so those events of the
    // array are the member's too.
    const bool is_its_array = event.job == JobId{job.number};
    // Nothing follows an end, unless the job is retried.
    const bool is_over = !events.empty() && has_ended(events.back().state);
    const bool counts_for_member =
        is_its_array && !is_over &&
        (events.empty() || has_ended(event.state) || !event.note.empty());
    if ((is_own && !(is_over && has_ended(event.state))) || counts_for_member) {
      events.push_back(std::move(event));
    }
  }
  return events;
}

void Reader::for_each_live_job(const JobVisitor& visit) const {
  LiveJobDecoder decoder(view_);
  Cursor live = view_.scan(Key(Table::live_jobs));
  std::vector<LiveJob> jobs;
  std::vector<LiveJob> next;
  for (decoder.decode_some(live, jobs); !jobs.empty(); jobs.swap(next)) {
    // Decoding is half of a recovery's work, so another thread does that for the next jobs.
    std::future<void> decoded = std::async(
        live.valid() ? std::launch::async | std::launch::deferred : std::launch::deferred,
        [&] { decoder.decode_some(live, next); });
    for (const auto& [definition, status] : jobs) {
      visit(definition, status);
    }
    decoded.get();
  }
}

void Reader::for_each_live_job(const std::vector<JobNumber>& jobs, const JobVisitor& visit) const {
  LiveJobDecoder decoder(view_);
  Cursor live = view_.cursor(Key(Table::live_jobs));
  LiveJob job;
  for (const JobNumber number : jobs) {
    if (live.advance_to(keys::status({number}, false))) {
      decoder.decode(live, job);
      visit(job.definition, job.status);
    }
  }
}

std::vector<JobNumber> Reader::jobs_in(StateSet states) const {
  std::vector<JobNumber> jobs;
  for_each_candidate(*this, {.states = states}, JobTable::live, [&](JobNumber job) {
    jobs.push_back(job);
    return true;
  });
  return jobs;
}

std::vector<JobNumber> Reader::spread_of_live_jobs(size_t most) const {
  std::vector<JobNumber> jobs;
  Cursor live = view_.scan(Key(Table::live_jobs));
  const uint64_t first = live.valid() ? keys::last_number(live.key()) : 0;
  const uint64_t stride = ((value_of(meta().value_or(StoreMeta{}).last_job) - first) / most) + 1;
  // Jobs often come in a repeating pattern, which a fixed stride could keep in step with.
  std::minstd_rand random(static_cast<uint32_t>(first));
  while (live.valid() && jobs.size() < most) {
    const uint64_t job = keys::last_number(live.key());
    jobs.push_back(JobNumber{job});
    live.seek(keys::status({JobNumber{job + 1 + (random() % ((2 * stride) - 1))}}, false).bytes());
  }
  return jobs;
}

void Reader::for_each_attempt(
    JobNumber job, const JobStatus& status,
    const std::function<void(const JobId&, const JobStatus&)>& visit) const {
  visit_first(
      *this, job, status, status.state_counts().on_nodes(),
      [](const JobStatus& member) { return is_on_node(member.state); }, visit);
}

void Reader::for_each_launched_ahead(
    JobNumber job, const JobStatus& status,
    const std::function<void(const JobId&, const JobStatus&)>& visit) const {
  visit_first(
      *this, job, status, status.launched_ahead(),
      [](const JobStatus& member) { return member.ahead.has_value(); }, visit);
}

void Reader::for_each_running(
    const std::function<void(const JobId&, const JobStatus&)>& visit) const {
  for (const JobNumber job : jobs_in(kStatesOnNodes)) {
    for_each_attempt(job, record({job}).value(), visit);
  }
}

}  // namespace drover
