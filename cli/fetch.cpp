// `drover fetch` collects the files that nodes have kept because they could not deliver them.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/streams/kept_output.hpp"
#include "client/streams/remote_files.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// Returns false if the node no longer has the files.
Result<bool> copy_kept(RemoteFiles& files, const os::Path& to) {
  if (const auto listed = files.read(JobFile::kept, 0, "", 0); !listed) {
    return is_missing_file(listed.error()) ? Result<bool>(false) : tl::unexpected(listed.error());
  }
  std::error_code ignored;  // If this fails, the download reports why.
  std::filesystem::create_directories(to.parent_path(), ignored);
  return files.download(JobFile::kept, 0, to).map([] { return true; });
}

class Fetcher {
 public:
  Fetcher(Client& client, os::Path folder, Format format)
      : client_(&client), folder_(std::move(folder)), format_(format) {}

  /// Copies one job's kept files here. They are removed from their nodes only after all have been
  /// copied, since the delivery to their proper paths reads them too.
  void fetch(const JobView& job) {
    std::vector<KeptFiles> copied;
    bool has_all = true;
    for (const KeptFiles& kept : job.status.kept) {
      RemoteFiles files = files_of(job, kept);
      const Result<bool> was_there = copy_kept(files, folder_of(job, kept));
      found_ += was_there.value_or(true) ? 1 : 0;
      if (!was_there) {
        report_failure(job, kept, was_there.error());
        has_all = false;
      } else if (*was_there) {
        copied.push_back(kept);
      } else if (job.status.awaits_delivery) {
        // The files are gone, but an administrator may still put them back. So the server is not
        // told to forget them.
      } else if (const Result<> told = tell_server(job, kept); !told) {
        report_failure(job, kept, told.error());
      }
    }
    if (copied.empty()) {
      return;
    }
    const Result<> delivered =
        has_all ? RemoteFiles(*client_, {job.id}, job.definition.submit_host, Duration(0))
                      .deliver_kept()
                : fail(Fault::unreachable, "not all of it could be read");
    for (const KeptFiles& kept : copied) {
      const Result<> removed = delivered ? Result<>{} : remove(job, kept);
      removed ? announce(job, kept) : report_failure(job, kept, removed.error());
    }
    describe_delivery(job, delivered);
  }

  Result<Exit> finish(const JobView& job) {
    if (found_ == 0) {
      return fail(Fault::wrong_state, "no node keeps anything of job {0}; {1}", to_string(job.id),
                  job.status.awaits_delivery
                      ? advice_for(job)
                      : fmt::format("'drover logs {}' shows its output", to_string(job.id)));
    }
    if (format_ == Format::json) {
      list_.close();
    }
    return exit_;
  }

 private:
  static std::string advice_for(const JobView& job) {
    return fmt::format(
        "once its output is in place, 'drover fetch --delivered {}' lets the jobs that wait for it "
        "start",
        to_string(job.id));
  }

  [[nodiscard]] RemoteFiles files_of(const JobView& job, const KeptFiles& kept) const {
    return {*client_, {job.id, kept.attempt}, kept.node, Duration(0)};
  }

  [[nodiscard]] os::Path folder_of(const JobView& job, const KeptFiles& kept) const {
    return std::filesystem::absolute(folder_ / ("job-" + file_name_of({job.id, kept.attempt})));
  }

  Result<> tell_server(const JobView& job, const KeptFiles& kept) {
    DROVER_CHECK(client_->call<Done>(
        Control{.action = Action::collect, .job = job.id, .attempt = kept.attempt}));
    return {};
  }

  Result<> remove(const JobView& job, const KeptFiles& kept) {
    return files_of(job, kept).discard_kept().and_then([&] { return tell_server(job, kept); });
  }

  void report_failure(const JobView& job, const KeptFiles& kept, const Error& error) {
    report(fmt::format("{}; what {} keeps of job {} stays there", error.message, kept.node,
                       to_string(job.id)));
    exit_ = Exit::failure;
  }

  void announce(const JobView& job, const KeptFiles& kept) {
    const os::Path to = folder_of(job, kept);
    format_ == Format::json
        ? list_.add(json::texts({{"id", to_string(job.id)}, {"node", kept.node}, {"folder", to}}))
        : print(fmt::format("Moved what {} kept of job {} into {}.\n", kept.node, to_string(job.id),
                            printable(to.native())));
  }

  void describe_delivery(const JobView& job, const Result<>& delivered) const {
    if (delivered && format_ == Format::text) {
      print(fmt::format("The output of job {} has now been delivered too.\n", to_string(job.id)));
    } else if (!delivered && job.status.awaits_delivery) {
      warn(fmt::format("the output of job {} was not delivered: {}; {}", to_string(job.id),
                       printable(delivered.error().message), advice_for(job)));
    }
  }

  Client* client_;
  os::Path folder_;
  Format format_;
  json::List list_;
  size_t found_ = 0;
  Exit exit_ = Exit::success;
};

}  // namespace

Result<Exit> fetch(const JobId& id, const std::optional<std::string>& folder, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  DROVER_CHECK(check_is_own(job));
  Fetcher fetcher(client, folder.value_or(""), format);
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) { fetcher.fetch(one); }));
  return fetcher.finish(job);
}

Result<Exit> confirm_delivery(const JobId& id, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(JobView job, find_job(client, id));
  std::vector<JobId> awaited;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    if (one.status.awaits_delivery) {
      awaited.push_back(one.id);
    }
  }));
  if (awaited.empty()) {
    return fail(Fault::wrong_state, "job {} is not waiting for its output to be delivered",
                to_string(id));
  }
  json::List list;
  Exit exit = Exit::success;
  const Control collect{.action = Action::collect, .is_delivered = true};
  DROVER_CHECK(
      control_jobs(client, collect, awaited, [&](const JobId& one, const Result<Done>& done) {
        exit = done ? exit : Exit::failure;
        if (format == Format::json) {
          list.add(json::change(one, done ? nullptr : &done.error()));
        } else if (done) {
          print(fmt::format("The output of job {} now counts as delivered.\n", to_string(one)));
        } else {
          report(done.error().message);
        }
      }));
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
