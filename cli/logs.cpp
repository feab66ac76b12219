#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "cli/member_text.hpp"
#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/selection.hpp"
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
    if (is_over && is_output_dropped(job)) {
      break;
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
  return {job, file, part.begin, part.end, {label_of(job)}};
}

/// Whether other members may have written to the member's file while it did.
bool may_overlap(Client& client, const JobView& member, const OutputFile& file) {
  const Command& command = member.definition.spec.command;
  const Stream stream = file.is_error ? Stream::error : Stream::output;
  return !differs_by_member(command, stream) && !is_spooled_to_share(command, stream) &&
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

/// Keeps the last lines of what it is given.
class Tail {
 public:
  explicit Tail(size_t lines) : lines_(lines) {}

  void add(std::string_view bytes) {
    text_ += bytes;
    size_t start = text_.size() - (text_.ends_with('\n') ? 1 : 0);
    for (size_t found = 0; found < lines_ && start != std::string::npos; ++found) {
      start = start == 0 ? std::string::npos : text_.rfind('\n', start - 1);
    }
    is_full_ = is_full_ || start != std::string::npos;
    // A line that never ends must not use up the memory.
    text_.erase(0, std::max(start + 1,
                            text_.size() - std::min<size_t>(text_.size(), kLargestAsJson.count)));
  }

  /// Whether it has dropped a line, so that the first that it keeps is whole.
  [[nodiscard]] bool is_full() const { return is_full_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  size_t lines_;
  std::string text_;
  bool is_full_ = false;
};

/// If the section's end is known, it reads ever more from there until it has enough lines.
Result<> copy_tail(Client& client, const Section& section, size_t lines,
                   const OutputFollower::Sink& sink) {
  for (uint64_t window = kibibytes(64).count;; window *= 8) {
    Tail tail(lines);
    const OutputFollower::Sink keep = [&](std::string_view bytes) {
      tail.add(bytes);
      return Result<>{};
    };
    const bool is_whole = section.end == UINT64_MAX || section.end - section.begin <= window ||
                          section.job.status.outcome.undelivered;
    DROVER_CHECK(is_whole ? copy_section(client, section, keep)
                          : OutputFollower(client, section.file, section.job.status.attempts, keep)
                                .copy_from(section.job, section.end - window));
    if (is_whole || tail.is_full()) {
      return sink(tail.text());
    }
  }
}

/// Prints sections as text or as JSON.
class LogPrinter {
 public:
  LogPrinter(Client& client, const LogsArgs& args, Format format, bool has_headings)
      : client_(&client), tail_(args.tail), format_(format), has_headings_(has_headings) {}

  void add(const JobView& job) {
    if (job.status.attempts == 0 || is_output_dropped(job)) {
      return;
    }
    if (const Result<> allowed = check_is_own(job).and_then([&] {
          return job.status.outcome.reason == Reason::bad_directory
                     ? check_has_output(job, client_->server_name())
                     : Result<>{};
        });
        !allowed) {
      complain(allowed.error());
      return;
    }
    for (const OutputFile& file : output_files(job, client_->server_name())) {
      ++sections_;
      if (has_headings_ && job.id.index && may_overlap(*client_, job, file)) {
        overlapping_.push_back(section_of(job, file));
      } else {
        show(section_of(job, file));
      }
    }
  }

  void complain(const Error& error) {
    report(error.message);
    exit_ = Exit::failure;
  }

  Exit close() {
    for (const Section& section : without_overlaps(std::move(overlapping_))) {
      show(section);
    }
    if (format_ == Format::json) {
      list_.close();
    } else if (sections_ == 0 && exit_ == Exit::success) {
      report("no job of that selection has any output");
    }
    return exit_;
  }

 private:
  void show(const Section& section) {
    const OutputFile& file = section.file;
    std::string text;
    const OutputFollower::Sink gather = [&](std::string_view bytes) {
      return text.append(bytes).size() <= kLargestAsJson.count
                 ? Result<>{}
                 : fail(Fault::over_limit, "{} is larger than the limit of {}",
                        printable(file.path), format_size(kLargestAsJson));
    };
    if (format_ == Format::text && has_headings_ && !file.is_error) {
      print(paint(fmt::format("==> {} <==", join(section.ids, " ")), Colour::bold) + "\n");
    }
    const OutputFollower::Sink sink = format_ == Format::json ? gather : printer_for(file);
    if (const Result<> copied = tail_ ? copy_tail(*client_, section, *tail_, sink)
                                      : copy_section(*client_, section, sink);
        !copied) {
      complain(copied.error());
    } else if (format_ == Format::json) {
      list_.add(json::log({to_string(section.job.id), file.is_error ? "error" : "output", file.path,
                           std::move(text)}));
    }
  }

  Client* client_;
  std::optional<size_t> tail_;
  Format format_;
  bool has_headings_;
  json::List list_;
  std::vector<Section> overlapping_;
  size_t sections_ = 0;
  Exit exit_ = Exit::success;
};

}  // namespace

Result<Exit> logs(const JobSelection& selection, const LogsArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  std::optional<JobView> only;
  if (selection.named.size() == 1 && !selection.named.front().members &&
      !has_conditions(selection.filter)) {
    DROVER_TRY(only, find_job(client, selection.named.front().id));
    DROVER_CHECK(check_is_own(*only));
  }
  if (args.follows) {
    DROVER_CHECK(only ? follow_job(client, std::move(*only))
                      : fail(Fault::invalid,
                             "-f follows one job or member; name it, with no other selection"));
    return Exit::success;
  }
  DROVER_CHECK(only ? check_has_output(*only, client.server_name())
                    : check_names_exist(client, selection.filter));
  LogPrinter printer(client, args, format, !only || is_whole_array(*only));
  if (only && !is_whole_array(*only)) {
    printer.add(*only);
    return printer.close();
  }
  DROVER_TRY(const std::vector<JobId> unknown,
             for_each_selected(client, with_ended(kept_to(cluster_user_name(), selection)),
                               Arrays::by_member, std::bind_front(&LogPrinter::add, &printer)));
  for (const JobId& id : unknown) {
    printer.complain(unknown_job(id).value());
  }
  return printer.close();
}

}  // namespace drover::frontend
