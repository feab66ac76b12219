#include <algorithm>
#include <cctype>

#include "cli/job_names.hpp"
#include "cli/pbs/attributes.hpp"
#include "cli/pbs/layouts.hpp"
#include "cli/pbs/program.hpp"
#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: qstat [-a | -i | -r | -f | -x] [-n] [-1] [-t] [-c] [-u users] [ID... | QUEUE...]
       qstat -q | -Q [QUEUE...]
Lists jobs or queues as Torque's qstat does. Finished jobs are listed for five minutes (-c hides
them), and can be asked for by id for as long as the history keeps them.

Examples:
  qstat -u "$USER"
  qstat -t '14[]'
  qstat -f 12
)";

constexpr Duration kKeepCompleted = std::chrono::minutes(5);

class Qstat {
 public:
  Qstat(const Words& words, Client client) : words_(&words), client_(std::move(client)) {}

  Result<int> run() { return has('q') || has('Q') ? list_queues() : list_jobs(); }

 private:
  [[nodiscard]] bool has(char letter) const {
    return last_value(words_->options, letter).has_value();
  }

  Result<std::vector<QueueView>> queues_named(const std::vector<std::string>& names) {
    DROVER_TRY(ClusterView cluster, client_.call<ClusterView>(DescribeCluster{}));
    std::vector<QueueView> chosen;
    for (const std::string& name : names) {
      const auto found = std::ranges::find_if(
          cluster.queues, [&](const QueueView& queue) { return queue.config.name == name; });
      if (found == cluster.queues.end()) {
        return fail(Fault::unknown_queue, "there is no queue {}; 'qstat -q' lists them",
                    quote(name));
      }
      chosen.push_back(*found);
    }
    return names.empty() ? cluster.queues : chosen;
  }

  Result<int> list_queues() {
    if (words_->options.size() > 1) {
      return fail(
          Fault::unsupported,
          "-q and -Q with other options are not supported; 'drover queues --json' has the details");
    }
    DROVER_TRY(const auto queues, queues_named(words_->operands));
    has('q') ? print_queue_limits(queues, client_.server_name()) : print_queue_counts(queues);
    return 0;
  }

  [[nodiscard]] std::unique_ptr<JobLayout> choose_layout() const {
    if (has('x') || has('f')) {
      return has('x') ? xml_layout() : full_layout(!has('1'));
    }
    if (has('n')) {
      return wide_layout(has('1') ? Hosts::beside : Hosts::below);
    }
    return has('a') || has('u') || has('i') || has('r') ? wide_layout(Hosts::hidden)
                                                        : brief_layout();
  }

  void choose_filters() {
    const bool hides_completed = has('c') || os::variable("PBS_QSTAT_NO_COMPLETE");
    states_ = hides_completed ? "QHWRSE" : "QHWRSEC";
    if (has('i') || has('r')) {
      states_ = std::string(has('i') ? "QHWE" : "") + (has('r') ? "RS" : "");
    }
    if (const auto list = last_value(words_->options, 'u')) {
      for (const std::string_view user : split(*list, ',')) {
        users_.emplace_back(cut(user, '@').first);
      }
    }
  }

  Result<int> list_jobs() {
    choose_filters();
    layout_ = choose_layout();
    std::vector<JobId> ids;
    std::vector<std::optional<std::string>> queues;
    for (const std::string& operand : words_->operands) {
      if (!operand.empty() && std::isdigit(static_cast<unsigned char>(operand[0])) != 0) {
        DROVER_TRY(ids.emplace_back(), parse_job_name(operand));
      } else if (const std::string queue(cut(operand, '@').first); queue.empty()) {
        queues.emplace_back();
      } else {
        DROVER_CHECK(queues_named({queue}));
        queues.emplace_back(queue);
      }
    }
    if (words_->operands.empty()) {
      queues.emplace_back();
    }
    for (const auto& queue : queues) {
      DROVER_CHECK(
          show({.user = users_.size() == 1 ? std::optional(users_[0]) : std::nullopt,
                .queue = queue,
                .ended_since = states_.ends_with('C') ? std::optional(os::now() - kKeepCompleted)
                                                      : std::nullopt}));
    }
    DROVER_TRY(const auto unknown, ids.empty() ? std::vector<JobId>{} : show({.ids = ids}));
    layout_->close();
    for (const JobId& id : unknown) {
      report("Unknown Job Id Error " + full_id(id, false, client_.server_name()));
    }
    return unknown.empty() ? 0 : exit_code_of({Fault::unknown_job});
  }

  Result<std::vector<JobId>> show(const ListJobs& query) {
    const JobVisitor add = [&](const JobView& job) {
      if (states_.find(state_letter(job)) != std::string::npos &&
          (users_.empty() || std::ranges::count(users_, job.definition.owner) > 0)) {
        layout_->add(job, client_.server_name());
      }
    };
    return for_each_row(client_, query, has('t'), add);
  }

  const Words* words_;
  Client client_;
  std::unique_ptr<JobLayout> layout_;
  std::string states_;
  std::vector<std::string> users_;
};

Result<int> qstat(const Words& words) {
  for (const Option& option : words.options) {
    if (std::string_view("BeFGlMRs").find(option.letter) != std::string_view::npos) {
      return fail(Fault::unsupported, "{} is not supported; 'qstat --help' lists what is",
                  option.place);
    }
  }
  DROVER_TRY(Client client, connect_with({}));
  return Qstat(words, std::move(client)).run();
}

}  // namespace
}  // namespace drover::cli::pbs

int main(int argc, char** argv) {
  using namespace drover::cli::pbs;
  return run_main({"1aBcefF:GilMnqQrRstu:x", kHelp, qstat}, argc, argv);
}
