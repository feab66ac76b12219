#include "storage/listing.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "core/protocol/requests/campaign_requests.hpp"
#include "storage/selection.hpp"

namespace drover {
namespace {

constexpr size_t kRowsPerPage = 2000;
/// Pages are kept small, because other replies to the same host wait behind them.
constexpr Bytes kPageSize = kibibytes(512);

struct Entry {
  JobNumber job;
  bool ended;
  auto operator<=>(const Entry&) const = default;
};

/// The jobs that the query may select. There is one more than fits on a page, which shows where the
/// next page starts.
std::vector<Entry> candidates_for(const Reader& reader, const ListJobs& query, size_t rows) {
  std::vector<Entry> entries;
  for (const JobTable table : {JobTable::live, JobTable::ended}) {
    size_t added = 0;
    for_each_candidate(reader, query, table, [&](JobNumber job) {
      entries.push_back({job, table == JobTable::ended});
      return ++added <= rows;
    });
  }
  if (query.ended_since) {
    query.is_newest_first ? std::ranges::sort(entries, std::greater{}) : std::ranges::sort(entries);
  }
  entries.resize(std::min(entries.size(), rows + 1));
  return entries;
}

bool is_selected(const JobRow& row, const ListJobs& query) {
  const JobView job = row.unpack().value();
  return is_selected(job.definition, job.status, query);
}

JobPage list_named(const Reader& reader, ListJobs query) {
  // A job that is named is listed whatever `states` says, so that its caller can tell why it is not
  // one that was wanted.
  query.states = kAllStates;
  const bool has_conditions = query.user || query.queue || query.campaign || !query.names.empty() ||
                              !is_decided_by_indexes(query, reader);
  JobPage page;
  std::map<JobNumber, RowReader> rows;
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
    if (id.index) {
      status->row =
          rows.try_emplace(id.number, reader, id.number).first->second.at(*id.index).values;
    }
    JobRow row{id, {std::string(payload_of(*definition))}, pack(*status)};
    size.count += definition->size() + row.status.bytes.size();
    if (id.index && status->has_own_revision()) {
      row.definition = pack(reader.as_of(row.definition.unpack().value(), status->revision));
    }
    if (!has_conditions || is_selected(row, query)) {
      page.jobs.push_back(std::move(row));
    }
  }
  return page;
}

JobPage list_matching(const Reader& reader, const ListJobs& query) {
  RecordCursors records(reader.view(), query.is_newest_first);
  const bool is_decided = is_decided_by_indexes(query, reader);
  const std::vector<Entry> candidates =
      candidates_for(reader, query,
                     is_decided ? std::min<size_t>(query.most.value_or(kRowsPerPage), kRowsPerPage)
                                : kRowsPerPage);

  JobPage page;
  page.jobs.reserve(candidates.size());
  Bytes size;
  size_t rows = 0;
  for (const auto& [number, ended] : candidates) {
    if (rows++ == kRowsPerPage || size >= kPageSize || page.jobs.size() == query.most) {
      page.next = number;
      break;
    }
    const auto [definition, status] =
        records.move_to(number, ended ? JobTable::ended : JobTable::live);
    size.count += definition.size();
    JobRow row{{number}, {std::string(definition)}, {std::string(status)}};
    if (is_decided || is_selected(row, query)) {
      page.jobs.push_back(std::move(row));
    }
  }
  return page;
}

MemberPage list_all_members(const Reader& reader, const ListMembers& query, const IndexSet& indexes,
                            const JobStatus& untouched) {
  MemberPage page;
  page.next = indexes.first_from(query.from);
  while (page.next && page.next <= query.last && page.members.size() < kRowsPerPage) {
    page.members.push_back({*page.next, untouched});
    page.next = indexes.first_from(*page.next + 1);
  }
  for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
    reader.for_each_member(query.array, which, query.from, [&](MemberIndex index, JobStatus own) {
      const auto row = std::ranges::lower_bound(page.members, index, {}, &Member::index);
      if (row != page.members.end()) {
        row->status = std::move(own);
      }
      return row != page.members.end();
    });
  }
  return page;
}

/// Gives the members of a sweep their rows. Long rows make the page end sooner.
void add_rows(const Reader& reader, const JobDefinition& array, MemberPage& page) {
  RowReader rows(reader, array.number);
  Bytes size;
  for (auto next = page.members.begin(); next != page.members.end(); ++next) {
    if (size >= kPageSize) {
      page.next = next->index;
      page.members.erase(next, page.members.end());
      return;
    }
    const SweepRow& row = rows.at(next->index);
    JobStatus& status = next->status;
    status.row = row.values;
    // A member that has a record has had its request since it was first touched.
    if (status.request.empty() && !status.started) {
      status.request = array.spec.sweep.value().request_of(row);
    }
    for (const std::string& value : row.values) {
      size.count += value.size() + 1;
    }
  }
}

/// Reads only the tables that have members in the wanted states.
MemberPage list_touched_members(const Reader& reader, const ListMembers& query, StateSet present) {
  MemberPage page;
  for (const auto& [which, states] : {std::pair(JobReader::Members::live, kLiveStates),
                                      {JobReader::Members::ended, kEndedStates}}) {
    if (size_t added = 0; !(states & present & query.states).empty()) {
      reader.for_each_member(query.array, which, query.from, [&](MemberIndex index, JobStatus own) {
        page.members.push_back({index, std::move(own)});
        return ++added <= kRowsPerPage && index <= query.last;
      });
    }
  }
  std::ranges::sort(page.members, {}, &Member::index);
  if (page.members.size() > kRowsPerPage) {
    page.next = page.members[kRowsPerPage].index;
    page.members.resize(kRowsPerPage);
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
  if (id.index && status->has_own_revision()) {
    definition = reader.as_of(std::move(*definition), status->revision);
  }
  if (id.index && definition->spec.sweep) {
    status->row = RowReader(reader, id.number).at(*id.index).values;
  }
  return JobView{id, std::move(*definition), std::move(*status)};
}

Result<JobPage> list_jobs(const Reader& reader, const ListJobs& query, const Caller& viewer) {
  DROVER_CHECK(check_selection(query));
  JobPage page = query.ids.empty() ? list_matching(reader, query) : list_named(reader, query);
  JobDefinition job;
  JobStatus status;
  for (JobRow& row : page.jobs) {
    if (!viewer.owns(decode_start<JobOwnership>(row.definition.bytes).value())) {
      from_payload(row.definition.bytes, job);
      from_payload(row.status.bytes, status);
      job.redact();
      status.redact(viewer.is_staff());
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
  const JobStatus untouched = untouched_status(spec, array->status);
  MemberPage page =
      meets(untouched, query.states, query.reasons) && array->status.array->untouched > 0
          ? list_all_members(reader, query, spec.array->indexes, untouched)
          : list_touched_members(reader, query, array->status.array->touched.states());
  std::erase_if(page.members, [&](const Member& one) {
    return one.index > query.last || !meets(one.status, query.states, query.reasons);
  });
  page.next = page.next > query.last ? std::nullopt : page.next;
  if (spec.sweep) {
    add_rows(reader, array->definition, page);
  }
  if (!viewer.owns(array->definition)) {
    std::ranges::for_each(page.members, [&](Member& one) { one.status.redact(viewer.is_staff()); });
  }
  // The client already has the dependencies, with the array.
  array->definition.spec.dependencies.clear();
  std::set<uint32_t> revisions;
  for (const Member& member : page.members) {
    if (member.status.has_own_revision() && member.status.revision < array->definition.revision) {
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
