#include "agent/helpers/file_server.hpp"

#include <map>

#include "agent/helpers/relay_listener.hpp"
#include "client/connection/queries.hpp"
#include "client/streams/delivery_log.hpp"
#include "client/streams/file_channel.hpp"
#include "client/streams/file_tree.hpp"
#include "client/streams/job_output.hpp"
#include "client/streams/kept_output.hpp"
#include "core/model/job/staging.hpp"
#include "core/model/node/owner_presence.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover::frontend {
namespace {

constexpr Duration kLongestIdle = std::chrono::seconds(10);
constexpr size_t kMostRemembered = 256;

bool shares_a_file(const JobView& job) {
  return delivery_for(job, Stream::output).plan.mode == OutputPlan::Mode::share ||
         delivery_for(job, Stream::error).plan.mode == OutputPlan::Mode::share;
}

class FileServer {
 public:
  FileServer(Client& client, os::Path kept, bool serves_only_kept)
      : client_(&client), kept_(std::move(kept)), serves_only_kept_(serves_only_kept) {}

  Result<HelperReply> answer(const Relayed& question) {
    if (!question.body.empty()) {
      DROVER_TRY(FileRequest request, decode<FileRequest>(question.body));
      return serve(question.job, request);
    }
    if (serves_only_kept_) {
      return fail(Fault::forbidden, "this host takes no delivery of output");
    }
    DROVER_CHECK(deliver_kept_output(*client_, question.job, kept_));
    return Done{};
  }

 private:
  Result<HelperReply> serve(const JobId& id, FileRequest& request) {
    const auto& [item, index, number] = request.tree;
    const AttemptId attempt{id, number};
    DROVER_TRY(const JobView* job, look_up(attempt));
    const os::Path kept = kept_ / job->definition.owner / file_name_of(attempt);
    if (auto* write = std::get_if<WritePiece>(&request.operation)) {
      return receive(*job, request, *write);
    }
    if (auto* write = std::get_if<WriteEntries>(&request.operation)) {
      return receive_entries(*job, request, *write);
    }
    if (const auto* discard = std::get_if<DiscardDraft>(&request.operation)) {
      DROVER_TRY(const os::Path root, delivery_path(*job, request));
      discard_draft(root, request.relative, discard->upload);
      return Done{};
    }
    if (const auto* entries = std::get_if<ReadEntries>(&request.operation)) {
      return send_entries(*job, request.tree, kept, entries->paths);
    }
    const auto* read = std::get_if<ReadPiece>(&request.operation);
    if (item == JobFile::kept && read == nullptr) {
      std::error_code error;
      std::filesystem::remove_all(kept, error);
      return error ? os::failure("remove", kept.native(), error.value())
                   : Result<HelperReply>(Done{});
    }
    if (read == nullptr || item == JobFile::stage_out ||
        (is_stream(item) && !request.relative.empty())) {
      return not_open();
    }
    if (item == JobFile::kept) {
      return read_piece(kept, request.relative, read->offset);
    }
    if (is_stream(item) && read->part) {
      DROVER_TRY(const std::string pattern, pattern_of(*job, request.tree));
      const os::Path path = path_for(*job, number, pattern);
      return read_piece(find_output(path, attempt, *read->part), "", read->offset);
    }
    const os::Path spool_file = kept / (item == JobFile::error ? kKeptError : kKeptOutput);
    if (const os::Fd* spooled = is_stream(item) ? open_spooled(spool_file) : nullptr) {
      return read_piece(*spooled, spool_file, read->offset);
    }
    if (read->is_spooled_only) {
      return fail(Fault::system, "this node keeps no such file of job {}", to_string(id));
    }
    DROVER_TRY(const std::string pattern, pattern_of(*job, request.tree));
    return read_piece(resolve_path(*job, pattern, client_->server_name()), request.relative,
                      read->offset);
  }

  static tl::unexpected<Error> not_open() {
    return fail(Fault::forbidden, "that is not something that a job's files are open to");
  }

  /// A request for no paths only asks whether this helper knows the request.
  [[nodiscard]] Result<HelperReply> send_entries(const JobView& job, const JobFileRef& tree,
                                                 const os::Path& kept,
                                                 const std::vector<std::string>& paths) const {
    if (tree.item == JobFile::kept || paths.empty()) {
      return read_entries(kept, paths);
    }
    if (tree.item != JobFile::stage_in) {
      return not_open();
    }
    DROVER_TRY(const std::string pattern, pattern_of(job, tree));
    return read_entries(resolve_path(job, pattern, client_->server_name()), paths);
  }

  static bool is_stream(JobFile item) { return item == JobFile::output || item == JobFile::error; }

  /// Fills in a path for an attempt that need not be the job's latest.
  [[nodiscard]] os::Path path_for(JobView job, uint32_t attempt, const std::string& pattern) const {
    job.status.attempts = attempt;
    return resolve_path(job, pattern, client_->server_name());
  }

  [[nodiscard]] Result<std::string> pattern_of(const JobView& job, const JobFileRef& tree) const {
    if (serves_only_kept_) {
      return fail(Fault::system, "this node keeps no such file of job {}", to_string(job.id));
    }
    const Command& command = job.definition.spec.command;
    if (is_stream(tree.item)) {
      return tree.item == JobFile::error ? command.error.value_or(command.output) : command.output;
    }
    const std::vector<Transfer>& transfers =
        tree.item == JobFile::stage_in ? command.stage_in : command.stage_out;
    if (tree.index >= transfers.size()) {
      return fail(Fault::forbidden, "job {} stages no such file", to_string(job.id));
    }
    return transfers[tree.index].on_submit_host;
  }

  Result<const JobView*> look_up(const AttemptId& attempt) {
    if (!jobs_.contains(attempt)) {
      DROVER_TRY(JobView job, find_job(*client_, attempt.job));
      DROVER_CHECK(check_is_own(job));
      if (job.status.attempts < attempt.number) {
        lifecycle::start_launched(job.status);  // Its node can be quicker than the server's sync.
      }
      if (jobs_.size() == kMostRemembered) {
        jobs_.clear();
      }
      jobs_[attempt] = std::move(job);
    }
    return &jobs_.at(attempt);
  }

  /// The file stays open, so that a client that follows the output can read its end even after it
  /// has been delivered and removed.
  const os::Fd* open_spooled(const os::Path& path) {
    if (!spooled_.contains(path)) {
      auto file = os::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
      if (!file) {
        return nullptr;
      }
      if (spooled_.size() == kMostRemembered) {
        spooled_.erase(spooled_.begin());
      }
      spooled_[path] = std::move(*file);
    }
    return &spooled_.at(path);
  }

  /// The root that a request may write to, if its attempt may deliver anything there.
  [[nodiscard]] Result<os::Path> delivery_path(const JobView& job,
                                               const FileRequest& request) const {
    const JobFile item = request.tree.item;
    const bool is_stream_piece = request.relative.empty() && is_stream(item) &&
                                 std::holds_alternative<WritePiece>(request.operation);
    if (!is_on_node(job.status.state) || job.status.attempts != request.tree.attempt ||
        (item != JobFile::stage_out && !is_stream_piece)) {
      return fail(Fault::forbidden, "job {} has nothing to deliver there", to_string(job.id));
    }
    DROVER_TRY(const std::string pattern, pattern_of(job, request.tree));
    return path_for(job, request.tree.attempt, pattern);
  }

  Result<HelperReply> receive_entries(const JobView& job, const FileRequest& request,
                                      WriteEntries& write) const {
    DROVER_TRY(const os::Path root, delivery_path(job, request));
    for (auto& [relative, piece] : write.entries) {
      DROVER_CHECK(prepare_staged(job, root, relative, piece));
    }
    DROVER_CHECK(write_entries(root, write));
    return Done{};
  }

  Result<HelperReply> receive(const JobView& job, const FileRequest& request, WritePiece& write) {
    const JobFile item = request.tree.item;
    DROVER_TRY(const os::Path path, delivery_path(job, request));
    if (const auto installed = installed_.find(write.upload); installed != installed_.end()) {
      // The request is a repeat, and carrying it out again would append the output twice.
      return installed->second;
    }
    DROVER_TRY(HelperReply reply, is_stream(item)
                                      ? receive_stream(job, request.tree, path, write)
                                      : receive_staged(job, path, request.relative, write));
    if (write.piece.is_last) {
      installed_.emplace(write.upload, reply);
    }
    return reply;
  }

  /// Returns whether the attempt's lines may join a shared file. If so, the server has promised
  /// that the job will not start afresh and write them again.
  Result<bool> settle(const AttemptId& attempt, AttemptEnd end) {
    const Result<Done> settled = client_->call<Done>(ReportDelivery{attempt, end});
    return settled || settled.error().fault == Fault::wrong_state
               ? Result<bool>(settled.has_value())
               : tl::unexpected(settled.error());
  }

  Result<HelperReply> receive_stream(const JobView& job, const JobFileRef& tree,
                                     const os::Path& path, const WritePiece& write) {
    const AttemptId attempt{job.id, tree.attempt};
    const Stream stream = tree.item == JobFile::error ? Stream::error : Stream::output;
    const OutputDelivery delivery = delivery_for(job, stream);
    const auto install = [&]() -> Installed {
      if (write.piece.file_size > 0 && write.end && shares_a_file(job)) {
        DROVER_TRY(const bool may_join, settle(attempt, *write.end));
        if (!may_join && delivery.plan.mode == OutputPlan::Mode::share) {
          return write_output_piece(path.native() + aside_suffix(attempt), write,
                                    {{OutputPlan::Mode::truncate}, delivery.umask});
        }
      }
      return write_output_piece(path, write, delivery);
    };
    // Until the last piece, the lines are only gathered in a draft in the same folder.
    const uint64_t size = write.piece.offset + write.piece.bytes.size();
    DROVER_TRY(const auto print,
               write.piece.is_last
                   ? install_once({&job.definition, attempt, stream, size, path, delivery}, install)
                   : write_output_piece(path, write, delivery));
    return print && write.end ? HelperReply(*print) : HelperReply(Done{});
  }

  static Result<> prepare_staged(const JobView& job, const os::Path& root,
                                 const std::string& relative, Piece& piece) {
    const JobSpec& spec = job.definition.spec;
    const auto umask = static_cast<mode_t>(spec.command.umask.value_or(0077U));
    if (spec.resources.lists(kWindows)) {  // Files that come from Windows have no modes.
      piece.mode = (piece.kind == Piece::Kind::file ? 0666U : 0777U) & ~umask;
    }
    if (relative.empty() && !os::make_folders_above(root, umask)) {
      return os::failure("make the folder for", root.native());
    }
    return {};
  }

  static Result<HelperReply> receive_staged(const JobView& job, const os::Path& root,
                                            const std::string& relative, WritePiece& write) {
    DROVER_CHECK(prepare_staged(job, root, relative, write.piece));
    DROVER_CHECK(write_piece(root, relative, write));
    return Done{};
  }

  Client* client_;
  os::Path kept_;
  bool serves_only_kept_;
  std::map<AttemptId, JobView> jobs_;
  std::map<os::Path, os::Fd> spooled_;
  std::map<UploadKey, HelperReply> installed_;
};

}  // namespace

Result<int> serve_files(bool serves_only_kept) {
  os::exchange_umask(0);  // Each file arrives with the mode that it should have.
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  Client client(folder, {});
  RelayListener listener(client, {Service::files}, kLargestWindow);
  FileServer server(client, folder.kept(), serves_only_kept);
  for (os::SteadyTime idle_until = os::steady_now() + kLongestIdle;
       os::steady_now() < idle_until;) {
    DROVER_TRY(const auto question, listener.next());
    if (!question) {
      DROVER_CHECK(client.wait({}, idle_until));
      continue;
    }
    const Result<HelperReply> reply = server.answer(*question);
    listener.respond(question->ticket, reply ? *reply : reply.error());
    idle_until = os::steady_now() + kLongestIdle;
  }
  return 0;
}

}  // namespace drover::frontend
