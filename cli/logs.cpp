#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/streams/job_output.hpp"
#include "client/streams/output_follower.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// Files are polled, because a network file system sends no notice of changes.
constexpr Duration kPollInterval{100};
constexpr Bytes kLargestAsJson = mebibytes(64);

OutputFollower::Sink printer_for(const OutputFile& file) {
  return [stream = file.is_error ? stderr : stdout](std::string_view bytes) {
    std::fwrite(bytes.data(), 1, bytes.size(), stream);
    std::fflush(stream);
    return Result<>{};
  };
}

Result<> follow_job(Client& client, JobView job) {
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; follow one member, as in '{0}[{1}]'",
                to_string(job.id), job.definition.spec.array.value().indexes.ranges.front().first);
  }
  DROVER_TRY(const CallTag end, client.send(Await{{job.id}}));
  std::vector<OutputFollower> tails;
  const uint32_t first_attempt = std::max(job.status.attempts, 1U);
  for (bool is_over = false; !is_over;) {
    DROVER_TRY(const auto response, client.poll(end, os::steady_now() + kPollInterval));
    is_over = response.has_value();
    DROVER_TRY(job, find_job(client, job.id));
    if (tails.empty() && job.status.attempts > 0) {
      JobView first =
          job;  // A path may name the attempt, and the job may be past that one already.
      first.status.attempts = first_attempt;
      for (const OutputFile& file : output_files(first, client.server_name())) {
        tails.emplace_back(client, file, first_attempt, printer_for(file));
      }
    }
    if (is_over) {
      DROVER_CHECK(check_has_output(job, client.server_name()));
    }
    for (OutputFollower& tail : tails) {
      // Errors are ignored until the job is over, since it counts as running just before it makes
      // its files.
      if (const Result<> copied = tail.copy(job); !copied && is_over) {
        return copied;
      }
    }
  }
  return {};
}

/// A stretch of a file that is shown under one heading. It is one job's part, or the parts of
/// several members that wrote to the file at the same time.
struct Section {
  JobView job;  ///< The one whose part ends last.
  OutputFile file;
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;  ///< The part of a job that still runs has no known limits.
  std::vector<std::string> ids;
};

Section section_of(const JobView& job, const OutputFile& file) {
  const Fingerprint part = fingerprint_in(job, file.is_error ? Stream::error : Stream::output)
                               .value_or(Fingerprint{.end = UINT64_MAX});
  return {job, file, part.begin, part.end, {to_string(job.id)}};
}

/// Whether other members may have written to the member's file while it did.
bool may_overlap(Client& client, const JobView& member, const OutputFile& file) {
  const Command& command = member.definition.spec.command;
  const Stream stream = file.is_error ? Stream::error : Stream::output;
  return !differs_by_member(path_of(command, stream)) && !is_spooled_to_share(command, stream) &&
         !OutputFollower(client, file, member.status.attempts, {}).is_in_spool(member);
}

/// Joins the sections that overlap, so that no line is shown twice.
std::vector<Section> without_overlaps(std::vector<Section> sections) {
  std::ranges::sort(sections, {}, [](const Section& one) {
    return std::tie(one.file.path, one.begin, one.job.id.index);
  });
  std::vector<Section> joined;
  for (Section& next : sections) {
    if (joined.empty() || joined.back().file.path != next.file.path ||
        joined.back().end <= next.begin) {
      joined.push_back(std::move(next));
      continue;
    }
    Section& last = joined.back();
    last.ids.push_back(next.ids.front());
    if (next.end > last.end) {
      last.end = next.end;
      last.job = std::move(next.job);
    }
  }
  return joined;
}

Result<> copy_section(Client& client, const Section& section, OutputFollower::Sink sink) {
  OutputFollower reader(client, section.file, section.job.status.attempts, std::move(sink));
  return section.ids.size() > 1 ? reader.copy_from(section.job, section.begin)
                                : reader.copy(section.job);
}

Result<std::string> read_whole(Client& client, const Section& section) {
  std::string text;
  DROVER_CHECK(copy_section(client, section, [&](std::string_view bytes) -> Result<> {
    if (text.append(bytes).size() > kLargestAsJson.count) {
      return fail(Fault::over_limit, "{} is larger than the limit of {}",
                  printable(section.file.path), format_size(kLargestAsJson));
    }
    return {};
  }));
  return text;
}

}  // namespace

Result<Exit> logs(const JobId& id, bool follow, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  DROVER_CHECK(check_is_own(job));
  if (follow) {
    return follow_job(client, std::move(job)).map([] { return Exit::success; });
  }
  const std::string& server = client.server_name();
  DROVER_CHECK(check_has_output(job, server));

  json::List list;
  const auto show = [&](const Section& section) -> Result<> {
    const OutputFile& file = section.file;
    if (format == Format::json) {
      DROVER_TRY(std::string text, read_whole(client, section));
      list.add(json::log({to_string(section.job.id), file.is_error ? "error" : "output", file.path,
                          std::move(text)}));
      return {};
    }
    if (is_whole_array(job) && !file.is_error) {
      print(paint(fmt::format("==> {} <==", join(section.ids, " ")), Colour::bold) + "\n");
    }
    return copy_section(client, section, printer_for(file));
  };
  Exit exit = Exit::success;
  const auto show_or_report = [&](const Section& section) {
    if (const Result<> shown = show(section); !shown) {
      report(shown.error().message);
      exit = Exit::failure;
    }
  };
  std::vector<Section> waiting;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    if (one.status.attempts == 0) {
      return;
    }
    for (const OutputFile& file : output_files(one, server)) {
      if (is_whole_array(job) && may_overlap(client, one, file)) {
        waiting.push_back(section_of(one, file));
      } else {
        show_or_report(section_of(one, file));
      }
    }
  }));
  std::ranges::for_each(without_overlaps(std::move(waiting)), show_or_report);
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
