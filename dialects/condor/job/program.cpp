#include "dialects/condor/job/program.hpp"

#include <string>
#include <utility>
#include <vector>

#include "client/submission/local_files.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/target_system.hpp"
#include "client/text/check_choice.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/condor/classad/functions.hpp"
#include "dialects/condor/job/job_files.hpp"
#include "dialects/condor/job/launch.hpp"
#include "dialects/condor/language/arguments.hpp"
#include "dialects/condor/language/macro_functions.hpp"
#include "os/host.hpp"

namespace drover::frontend::condor {
namespace {

class ProgramReader {
 public:
  ProgramReader(JobCommands& commands, Draft& draft, bool files_may_come)
      : commands_(&commands), draft_(&draft), files_(commands, draft, launch_, files_may_come) {}

  Result<> read() {
    DROVER_CHECK(read_universe());
    DROVER_CHECK(files_.read_folders(!image_.empty() || is_for_windows(draft_->spec)));
    DROVER_CHECK(read_container());
    DROVER_TRY(Arguments command, read_executable());
    DROVER_TRY(const Arguments arguments, words_in("arguments"));
    command.insert(command.end(), arguments.begin(), arguments.end());
    DROVER_CHECK(files_.read_inputs());
    DROVER_CHECK(read_proxy());
    DROVER_CHECK(files_.read_outputs());
    DROVER_CHECK(read_checkpoints());
    launch_.finish(command, *draft_);
    return {};
  }

 private:
  Result<Arguments> words_in(std::string_view command) {
    return commands_->pattern(command).map(template_of).and_then(split_arguments);
  }

  Result<> read_universe() {
    DROVER_TRY(const std::string docker, commands_->text("docker_image"));
    DROVER_TRY(const std::string container, commands_->text("container_image"));
    DROVER_TRY(universe_, commands_->text("universe").map(lowercase));
    universe_ = universe_.empty() || universe_ == "5" ? "vanilla" : universe_;
    DROVER_CHECK(check_choice(universe_, "vanilla container docker java local scheduler"));
    is_docker_ = !docker.empty();
    image_ = literal_template(unquoted(is_docker_ ? docker : container));
    image_ = (is_docker_ && !is_url(image_) ? "docker://" : "") + image_;
    if (image_.empty() && is_one_of(universe_, "container docker")) {
      return fail(Fault::invalid, "the job names no image; add a line {}_image = ...", universe_);
    }
    if (is_one_of(universe_, "local scheduler")) {
      draft_->spec.resources.add_property("host=" + commands_->submitter().host);
    }
    return {};
  }

  Result<> read_container() {
    if (image_.empty()) {
      return {};
    }
    // The runtime gets an image from a registry by itself.
    const bool is_in_registry = is_one_of(cut(image_, ':').first, "docker oras library shub");
    DROVER_TRY(const bool is_sent, commands_->flag("transfer_container", true));
    const bool is_shared =
        !is_url(image_) && (!is_sent || image_.starts_with("/cvmfs/") ||
                            (image_.starts_with('/') && exists_here(image_) == false));
    const std::string image =
        is_in_registry || is_shared
            ? image_
            : files_.provide(image_.substr(0, image_.find_last_not_of('/') + 1));
    DROVER_TRY(const std::string target, commands_->text("container_target_dir"));
    DROVER_TRY(const std::string program, commands_->pattern("executable"));
    const std::string& directory = draft_->spec.command.directory;
    const std::string inside = target.empty() ? directory : literal_template(target);
    Container container{.image = image,
                        .mounts = {directory + ":" + inside},
                        .directory = inside,
                        .uses_entry_point = is_docker_ || program.empty(),
                        .hides_home = files_.is_staged()};
    if (const std::string here = literal_template(commands_->submitter().directory.native());
        !files_.is_staged() && here != inside) {
      container.mounts.push_back(here);  // The job's program is there.
    }
    draft_->spec.command.container = std::move(container);
    return {};
  }

  /// A program that is staged is made executable on the node, so its mode here does not matter.
  [[nodiscard]] Result<> check_executable(const os::Path& path) const {
    constexpr mode_t kAnyoneMayRun = 0111;
    const auto facts = may_inspect_files() ? os::facts_of(path, true) : std::nullopt;
    const bool is_data = facts && facts->kind == os::FileFacts::Kind::file &&
                         (universe_ == "java" || is_for_windows(draft_->spec) ||
                          (files_.is_staged() && (facts->mode & kAnyoneMayRun) == 0));
    return is_data || !may_inspect_files() || (!facts && files_.is_to_come(path))
               ? Result<>{}
               : check_program(path);
  }

  Result<Arguments> read_executable() {
    DROVER_TRY(const std::string shell, commands_->pattern("shell").map(template_of));
    DROVER_TRY(const std::string program, commands_->text("executable"));
    // An absolute path in a container names a program of the image.
    DROVER_TRY(
        const bool is_sent,
        commands_->flag("transfer_executable",
                        !is_one_of(universe_, "container docker") || !program.starts_with('/') ||
                            (!is_docker_ && exists_here(program) == true &&
                             !program.starts_with("/bin/") && !program.starts_with("/usr/"))));
    commands_->blame("executable");
    draft_->spec.name =
        printable(os::Path(program.empty() ? universe_ : program).filename().native());
    if (program.empty() && !shell.empty()) {
      return Arguments{"/bin/sh", "-c", shell};
    }
    if (program.empty()) {
      return image_.empty()
                 ? fail(Fault::invalid,
                        "the submit file names no program; add a line such as executable = run.sh")
                 : Result<Arguments>(Arguments{});
    }
    std::string path = literal_template(program);
    if (is_sent) {
      const os::Path source = commands_->submitter().directory / program;
      DROVER_CHECK(check_executable(source));
      path = files_.provide(literal_template(source.native()), true);
      // The job's folder may have another path inside a container.
      path =
          image_.empty() || !files_.is_staged() ? path : "." + path.substr(kScratchFolder.size());
    } else if (image_.empty() && !os::is_full_path(path) && !is_windows_path(path)) {
      path = os::Path(os::Path(draft_->spec.command.directory) / path).native();
    }
    return universe_ == "java" ? java_command(path) : Arguments{path};
  }

  /// The first of the job's arguments, which follow, is the class to run.
  Result<Arguments> java_command(const std::string& program) {
    DROVER_TRY(Arguments command, words_in("java_vm_args"));
    DROVER_TRY(const std::string jars, commands_->pattern("jar_files").map(template_of));
    Arguments class_path = {".", os::Path(os::Path(program).parent_path()).native()};
    for (const std::string& jar : items_of(jars)) {
      class_path.push_back(files_.provide(jar));
    }
    command.insert(command.begin(), {"java", "-classpath", join(class_path, ":")});
    return command;
  }

  Result<> read_proxy() {
    DROVER_TRY(const bool is_wanted, commands_->flag("use_x509userproxy", false));
    DROVER_TRY(std::string path, commands_->text("x509userproxy"));
    if (path.empty() && is_wanted) {
      path = commands_->submitter()
                 .variable("X509_USER_PROXY")
                 .value_or(fmt::format("/tmp/x509up_u{}", os::own_ids().first));
    }
    if (!path.empty()) {
      set_variable(*draft_, "X509_USER_PROXY", files_.provide(literal_template(path)));
    }
    return {};
  }

  /// HTCondor starts such a job again at once, in the same folder.
  Result<> read_checkpoints() {
    DROVER_TRY(const auto code, commands_->integer("checkpoint_exit_code"));
    if (code && commands_->text("allowed_execute_duration") != "") {
      return fail(Fault::unsupported,
                  "this cannot be counted from each checkpoint; use allowed_job_duration");
    }
    if (code) {
      launch_.repeat_on(*code);
    }
    return {};
  }

  JobCommands* commands_;
  Draft* draft_;
  Launch launch_;
  JobFiles files_;
  std::string universe_;
  std::string image_;
  bool is_docker_ = false;
};

}  // namespace

Result<> read_program(JobCommands& commands, Draft& draft, bool files_may_come) {
  return ProgramReader(commands, draft, files_may_come).read();
}

}  // namespace drover::frontend::condor
