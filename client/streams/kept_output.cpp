#include "client/streams/kept_output.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <list>
#include <string>
#include <system_error>
#include <utility>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/streams/delivery_log.hpp"
#include "client/streams/remote_files.hpp"
#include "core/base/text.hpp"
#include "core/model/job/staging.hpp"
#include "os/file_systems.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;
using Mode = OutputPlan::Mode;

/// A stream that has been copied to this host, and waits in a draft beside its output file.
class Download {
 public:
  Download(Stream stream, os::Path path, OutputDelivery delivery)
      : stream_(stream),
        path_(std::move(path)),
        draft_(draft_beside(path_, random_id<UploadKey>())),
        delivery_(std::move(delivery)) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() {
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  [[nodiscard]] Result<> copy(const PieceSource& source) const {
    if (!os::make_folders_above(path_, delivery_.umask) ||
        !os::is_writable(os::facts_of(path_, true) ? path_ : path_.parent_path())) {
      return os::failure("write", path_.native());
    }
    return copy_tree(source, [&](const std::string& relative, WritePiece write) -> Result<> {
      if (write.piece.kind != Piece::Kind::file) {
        return fail(Fault::malformed, "the kept output is not a file");
      }
      write.piece.mode = 0666U & ~delivery_.umask;
      return write_piece(draft_, relative, write);
    });
  }

  [[nodiscard]] Result<> install(const JobDefinition& job, const AttemptId& attempt) const {
    const uint64_t size = os::facts_of(draft_, false).value_or(os::FileFacts{}).size;
    return install_once({&job, attempt, stream_, size, path_, delivery_},
                        [&] { return install_output(draft_, path_, delivery_); })
        .map([](auto&&) {});
  }

 private:
  Stream stream_;
  os::Path path_;
  os::Path draft_;
  OutputDelivery delivery_;
};

Result<> check_unchanged(const os::Path& path, Mode mode, Time ended) {
  // A shared file is not checked here, because other jobs of the same submission may have changed
  // it.
  if ((mode == Mode::truncate || mode == Mode::set_aside) && os::was_changed_after(path, ended)) {
    return fail(Fault::conflict, "{} was changed after the job ended, so it is left as it is",
                printable(path.native()));
  }
  return {};
}

class KeptAttempt {
 public:
  KeptAttempt(Client& client, const JobView& job, const KeptFiles& kept, const os::Path& own_kept)
      : client_(&client),
        job_(&job),
        attempt_{job.id, kept.attempt},
        is_given_up_(kept.is_given_up),
        remote_(client, attempt_, kept.node, Duration(0)) {
    // This process may itself be the helper on this host, and cannot wait for its own answer. So it
    // reads the files directly.
    if (kept.node == local_host_settings().name) {
      local_ = own_kept / job.definition.owner / file_name_of(attempt_);
    }
  }

  Result<> deliver() {
    if (is_final() && job_->status.state == State::succeeded && !job_->status.awaits_delivery) {
      return fail(Fault::wrong_state, "it counts as delivered already");
    }
    DROVER_TRY(const Piece folder, read("", 0));
    if (!std::ranges::all_of(folder.names, [](const std::string& name) {
          return name == kKeptOutput || name == kKeptError;
        })) {
      return fail(Fault::unsupported, "files that could not be staged out are kept with it");
    }
    // Both streams are copied before either is installed, so that a second try adds nothing twice.
    std::list<Download> downloads;
    for (const std::string& name : folder.names) {
      DROVER_CHECK(download(name, downloads));
    }
    for (const Download& one : downloads) {
      DROVER_CHECK(one.install(job_->definition, attempt_));
    }
    DROVER_CHECK(
        client_->call<Done>(ReportDelivery{.attempt = attempt_, .is_delivered = is_final()}));
    discard();
    return {};
  }

 private:
  [[nodiscard]] bool is_final() const {
    return has_ended(job_->status.state) && attempt_.number == job_->status.attempts &&
           !is_given_up_;
  }

  Result<Piece> read(const std::string& relative, uint64_t offset) {
    return local_ ? read_piece(*local_, relative, offset)
                  : remote_.read(JobFile::kept, 0, relative, offset);
  }

  /// If this fails, the node merely holds a copy that nobody asks for.
  void discard() {
    std::error_code ignored;
    local_ ? void(fs::remove_all(*local_, ignored)) : void(remote_.discard_kept());
  }

  Result<> download(const std::string& name, std::list<Download>& downloads) {
    const Stream stream = name == kKeptError ? Stream::error : Stream::output;
    const std::string& pattern = path_of(job_->definition.spec.command, stream);
    os::Path path = resolve_path(*job_, pattern, client_->server_name());
    OutputDelivery delivery = delivery_for(*job_, stream);
    if (!is_final()) {
      path = path.native() + aside_suffix(attempt_);
      delivery.plan = {Mode::append};
    }
    const Time ended = job_->status.ended.value_or(Time{});
    delivery.plan.spares_changes_after = ended;
    DROVER_CHECK(check_unchanged(path, delivery.plan.mode, ended));
    return downloads.emplace_back(stream, path, delivery)
        .copy([&](const std::string& /*relative*/, uint64_t offset) { return read(name, offset); });
  }

  Client* client_;
  const JobView* job_;
  AttemptId attempt_;
  bool is_given_up_;
  RemoteFiles remote_;
  std::optional<os::Path> local_;
};

}  // namespace

Result<> deliver_kept_output(Client& client, const JobId& id, const os::Path& kept) {
  DROVER_TRY(JobView job, find_job(client, id));
  DROVER_CHECK(check_is_own(job));
  if (job.definition.submit_host != local_host_settings().name) {
    return fail(Fault::forbidden, "job {} was not submitted on this host", to_string(id));
  }
  Result<> first_failure;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& one) {
    for (const KeptFiles& files : one.status.kept) {
      Result<> delivered = KeptAttempt(client, one, files, kept).deliver();
      first_failure = first_failure ? std::move(delivered) : std::move(first_failure);
    }
  }));
  return first_failure;
}

bool is_missing_file(const Error& error) {
  // The message is checked, because the helpers of release 0.1.0 give no other sign of a missing
  // file.
  return error.fault == Fault::system &&
         error.message.ends_with(std::generic_category().message(ENOENT));
}

}  // namespace drover::frontend
