#include "cli/remote/file_server.hpp"

#include <map>
#include <set>

#include "cli/queries.hpp"
#include "cli/remote/file_tree.hpp"
#include "cli/remote/helper_line.hpp"
#include "core/placeholders.hpp"
#include "core/presence.hpp"
#include "core/staging.hpp"

namespace drover::cli {
namespace {

constexpr Duration kLongestIdle = std::chrono::seconds(10);
constexpr size_t kMostRemembered = 256;

class FileServer {
 public:
  FileServer(Client& client, os::Path kept, bool serves_only_kept)
      : client_(&client), kept_(std::move(kept)), serves_only_kept_(serves_only_kept) {}

  Result<HelperReply> serve(const JobId& id, const FileRequest& request) {
    const auto& [item, index, number] = request.tree;
    const AttemptId attempt{id, number};
    DROVER_TRY(const JobView* job, look_up(attempt));
    const os::Path kept = kept_ / job->definition.owner / file_name_of(attempt);
    if (const auto* write = std::get_if<WritePiece>(&request.wish)) {
      return receive(*job, request, *write).map([] { return Done{}; });
    }
    const auto* read = std::get_if<ReadPiece>(&request.wish);
    if (item == Item::kept && read == nullptr) {
      std::error_code error;
      std::filesystem::remove_all(kept, error);
      return error ? os::failure("remove", kept.native(), error.value())
                   : Result<HelperReply>(Done{});
    }
    if (read == nullptr || item == Item::stage_out ||
        (is_stream(item) && !request.relative.empty())) {
      return fail(Fault::forbidden, "that is not something that a job's files are open to");
    }
    if (item == Item::kept) {
      return read_piece(kept, request.relative, read->offset);
    }
    const os::Path stopover = kept / (item == Item::error ? kKeptError : kKeptOutput);
    if (const os::Fd* spooled = is_stream(item) ? open_spooled(stopover) : nullptr) {
      return read_piece(*spooled, stopover, read->offset);
    }
    DROVER_TRY(const std::string pattern, pattern_of(*job, request.tree));
    return read_piece(resolve_path(*job, pattern, client_->server_name()), request.relative,
                      read->offset);
  }

 private:
  static bool is_stream(Item item) { return item == Item::output || item == Item::error; }

  [[nodiscard]] Result<std::string> pattern_of(const JobView& job, const Tree& tree) const {
    if (serves_only_kept_) {
      return fail(Fault::system, "this node keeps no such file of job {}", to_string(job.id));
    }
    const Command& command = job.definition.spec.command;
    if (is_stream(tree.item)) {
      return tree.item == Item::error ? command.error.value_or(command.output) : command.output;
    }
    const std::vector<Transfer>& transfers =
        tree.item == Item::stage_in ? command.stage_in : command.stage_out;
    if (tree.index >= transfers.size()) {
      return fail(Fault::forbidden, "job {} stages no such file", to_string(job.id));
    }
    return transfers[tree.index].on_submit_host;
  }

  Result<const JobView*> look_up(const AttemptId& attempt) {
    if (!jobs_.contains(attempt)) {
      DROVER_TRY(JobView job, find_job(*client_, attempt.job));
      DROVER_CHECK(check_is_own(job));
      if (jobs_.size() == kMostRemembered) {
        jobs_.clear();
      }
      jobs_[attempt] = std::move(job);
    }
    return &jobs_.at(attempt);
  }

  /// Stays open, so that whoever follows the output gets its end even after it has been delivered.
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

  Result<> receive(const JobView& job, const FileRequest& request, WritePiece write) {
    const Item item = request.tree.item;
    if (!is_on_node(job.status.state) || job.status.attempts != request.tree.attempt ||
        (is_stream(item) ? !request.relative.empty() : item != Item::stage_out)) {
      return fail(Fault::forbidden, "job {} has nothing to deliver there", to_string(job.id));
    }
    if (landed_.contains(write.upload)) {
      return {};  // Doing it again would append it twice.
    }
    DROVER_TRY(const std::string pattern, pattern_of(job, request.tree));
    if (const JobSpec& spec = job.definition.spec;
        spec.resources.lists(kWindows)) {  // Its files have no modes.
      write.piece.mode = (write.piece.kind == Piece::Kind::file ? 0666U : 0777U) &
                         ~spec.command.umask.value_or(0077U);
    }
    Landing landing = Landing::replace;
    if (is_stream(item)) {
      const bool starts_afresh = job.status.is_first_run() && !job.definition.spec.command.appends;
      landing =
          should_truncate(pattern, job.id, starts_afresh) ? Landing::overwrite : Landing::append;
    }
    DROVER_CHECK(write_piece(resolve_path(job, pattern, client_->server_name()), request.relative,
                             write, landing));
    if (write.piece.is_last) {
      landed_.insert(write.upload);
    }
    return {};
  }

  Client* client_;
  os::Path kept_;
  bool serves_only_kept_;
  std::map<AttemptId, JobView> jobs_;
  std::map<os::Path, os::Fd> spooled_;
  std::set<UploadKey> landed_;
};

}  // namespace

Result<int> serve_files(bool serves_only_kept) {
  os::exchange_umask(0);  // Each file comes with its mode.
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  Client client(folder, {});
  HelperLine line(client, {Service::files});
  FileServer server(client, folder.kept(), serves_only_kept);
  for (os::SteadyTime idle_until = os::steady_now() + kLongestIdle;
       os::steady_now() < idle_until;) {
    DROVER_TRY(const auto question, line.next());
    if (!question) {
      DROVER_CHECK(client.wait({}, idle_until));
      continue;
    }
    const Result<HelperReply> reply =
        decode<FileRequest>(question->body).and_then([&](const FileRequest& request) {
          return server.serve(question->job, request);
        });
    line.respond(question->ticket, reply ? *reply : reply.error());
    idle_until = os::steady_now() + kLongestIdle;
  }
  return 0;
}

}  // namespace drover::cli
