#include "storage/listing.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/base/limits.hpp"
#include "core/protocol/codec/wire_bulk.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

constexpr size_t kRowsPerPage = 2000;
/// Pages are kept small, because other replies to the same host wait behind them.
constexpr Bytes kPageSize = kibibytes(512);

struct Entry {
  JobNumber job;
  bool ended;
  auto operator<=>(const Entry&) const = default;
};

/// The numbers of the jobs that may match a query, taken from the narrowest index. There is one
/// more than fits on a page, which shows where the next page starts.
class Candidates {
 public:
  Candidates(const View& view, const ListJobs& query) : view_(&view), query_(&query) {
    const bool live = !query.state || !has_ended(*query.state);
    const bool ended = query.ended_since && (!query.state || has_ended(*query.state));
    if (live) {
      add_from_index(false);
    }
    if (ended) {
      *query.ended_since > Time{} ? add_recent(*query.ended_since) : add_from_index(true);
    }
    if (ended) {
      query.is_newest_first ? std::ranges::sort(entries_, std::greater{})
                            : std::ranges::sort(entries_);
    }
    entries_.resize(std::min(entries_.size(), kRowsPerPage + 1));
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  [[nodiscard]] Key index_for(bool ended) const {
    if (query_->state && keys::is_indexed(*query_->state)) {
      return keys::in_state(*query_->state);
    }
    if (query_->user) {
      return keys::of_user(*query_->user, ended);
    }
    if (query_->queue) {
      return keys::in_queue(*query_->queue, ended);
    }
    return Key(ended ? Table::ended_jobs : Table::live_jobs);
  }

  void add_from_index(bool ended) {
    Key index = index_for(ended);
    Cursor cursor = view_->cursor(index);
    const bool is_backwards = query_->is_newest_first;
    index.add(first());
    is_backwards ? cursor.seek_back(index.bytes()) : cursor.seek(index.bytes());
    for (size_t added = 0; cursor.valid() && added <= kRowsPerPage; ++added) {
      entries_.push_back({JobNumber{keys::last_number(cursor.key())}, ended});
      is_backwards ? cursor.previous() : cursor.next();
    }
  }

  [[nodiscard]] JobNumber first() const {
    return query_->is_newest_first && query_->from == JobNumber{} ? JobNumber{UINT64_MAX}
                                                                  : query_->from;
  }

  void add_recent(Time since) {
    Cursor cursor = view_->cursor(Key(Table::by_end));
    for (cursor.seek(keys::ended_at(since).bytes()); cursor.valid(); cursor.next()) {
      if (const JobNumber job{keys::last_number(cursor.key())};
          query_->is_newest_first ? job <= first() : job >= first()) {
        entries_.push_back({job, true});
      }
    }
  }

  const View* view_;
  const ListJobs* query_;
  std::vector<Entry> entries_;
};

void add_if_matching(JobPage& page, JobRow row, const ListJobs& query) {
  if (query.user || query.queue || query.state || !query.name_part.empty()) {
    const JobView job = row.unpack().value();
    if ((query.user && query.user != job.definition.owner) ||
        (query.queue && query.queue != job.definition.spec.queue) ||
        (query.state && query.state != job.status.state) ||
        ::strcasestr(job.definition.spec.name.c_str(), query.name_part.c_str()) == nullptr) {
      return;
    }
  }
  page.jobs.push_back(std::move(row));
}

JobPage list_named(const Reader& reader, const ListJobs& query) {
  JobPage page;
  for (Bytes size; page.ids_answered < query.ids.size() && size < kPageSize; ++page.ids_answered) {
    const JobId& asked = query.ids[page.ids_answered];
    auto definition = reader.view().get(keys::definition(asked.number));
    const JobId id = definition ? asked : reader.resolve(asked);
    if (id != asked) {
      definition = reader.view().get(keys::definition(id.number));
    }
    auto status = reader.status(id);
    if (!definition || !status) {
      page.unknown.push_back(asked);
      continue;
    }
    size.count += definition->size();
    JobRow row{id, {std::string(payload_of(*definition))}, pack(*status)};
    if (id.index && has_ended(status->state)) {
      row.definition = pack(reader.as_of(row.definition.unpack().value(), status->revision));
    }
    add_if_matching(page, std::move(row), query);
  }
  return page;
}

JobPage list_matching(const Reader& reader, const ListJobs& query) {
  const View& view = reader.view();
  Cursor definitions = view.cursor(Key(Table::definitions));
  Cursor live = view.cursor(Key(Table::live_jobs));
  Cursor history = view.cursor(Key(Table::ended_jobs));
  const Candidates candidates(view, query);
  const auto reach = [&](Cursor& cursor, const Key& key) {
    return query.is_newest_first ? cursor.retreat_to(key) : cursor.advance_to(key);
  };

  JobPage page;
  page.jobs.reserve(candidates.entries().size());
  Bytes size;
  size_t rows = 0;
  for (const auto& [number, ended] : candidates.entries()) {
    if (rows++ == kRowsPerPage || size >= kPageSize || page.jobs.size() == query.most) {
      page.next = number;
      break;
    }
    Cursor& statuses = ended ? history : live;
    if (!reach(definitions, keys::definition(number)) ||
        !reach(statuses, keys::status({number}, ended))) {
      throw StoreDamaged(fmt::format("an index names job {}, which is missing", value_of(number)));
    }
    size.count += definitions.value().size();
    add_if_matching(page,
                    {{number},
                     {std::string(payload_of(definitions.value()))},
                     {std::string(payload_of(statuses.value()))}},
                    query);
  }
  return page;
}

}  // namespace

std::optional<JobView> find_job(const Reader& reader, const JobId& id) {
  auto definition = reader.definition(id.number);
  auto status = reader.status(id);
  if (!definition || !status) {
    return std::nullopt;
  }
  if (id.index && has_ended(status->state)) {
    definition = reader.as_of(std::move(*definition), status->revision);
  }
  return JobView{id, std::move(*definition), std::move(*status)};
}

Result<JobPage> list_jobs(const Reader& reader, const ListJobs& query, const Caller& viewer) {
  if (query.ids.size() > limits::kIdsPerQuery) {
    return fail(Fault::over_limit, "one query may name at most {} jobs", limits::kIdsPerQuery);
  }
  JobPage page = query.ids.empty() ? list_matching(reader, query) : list_named(reader, query);
  JobDefinition job;
  JobStatus status;
  for (JobRow& row : page.jobs) {
    if (!viewer.owns(decode_start<JobOwnership>(row.definition.bytes).value())) {
      from_payload(row.definition.bytes, job);
      from_payload(row.status.bytes, status);
      job.redact();
      status.redact();
      row = {row.id, pack(job), pack(status)};
    }
  }
  return page;
}

Result<MemberPage> list_members(const Reader& reader, const ListMembers& query,
                                const Caller& viewer) {
  auto array = find_job(reader, {query.array});
  if (!array) {
    return unknown_job({query.array});
  }
  const JobSpec& spec = array->definition.spec;
  if (!spec.array) {
    return fail(Fault::invalid, "job {} is not an array", value_of(query.array));
  }
  MemberPage page;
  const JobStatus untouched = untouched_status(spec, array->status);
  page.next = spec.array->indexes.first_from(query.from);
  while (page.next && page.members.size() < kRowsPerPage) {
    page.members.push_back({*page.next, untouched});
    page.next = spec.array->indexes.first_from(*page.next + 1);
  }
  for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
    reader.for_each_member(query.array, which, query.from, [&](MemberIndex index, JobStatus own) {
      const auto row = std::ranges::lower_bound(page.members, index, {}, &Member::index);
      if (row != page.members.end()) {
        row->status = std::move(own);
        if (!viewer.owns(array->definition)) {
          row->status.redact();
        }
      }
      return row != page.members.end();
    });
  }
  // The client already has the dependencies, with the array.
  array->definition.spec.dependencies.clear();
  std::set<uint32_t> revisions;
  for (const Member& member : page.members) {
    if (has_ended(member.status.state) && member.status.revision < array->definition.revision) {
      revisions.insert(member.status.revision);
    }
  }
  for (const uint32_t revision : revisions) {
    JobDefinition& earlier = page.earlier.emplace_back(reader.as_of(array->definition, revision));
    if (!viewer.owns(earlier)) {
      earlier.redact();
    }
  }
  return page;
}

}  // namespace drover
