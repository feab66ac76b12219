#include <algorithm>
#include <map>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/layouts.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/commands/records.hpp"
#include "dialects/pbs/commands/variable_fetcher.hpp"
#include "dialects/pbs/site/settings.hpp"
#include "dialects/sge/commands/job_details.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kQstatHelp =
    R"(Usage: qstat [-a | -i | -r | -f | -x] [-n] [-s] [-1] [-t] [-c] [-u users] [ID... | QUEUE...]
       qstat -q | -Q [-f] [QUEUE...]
       qstat -B [-f]
Lists jobs, queues or the server as Torque's qstat does. Finished jobs are listed for five minutes
(-c hides them), and can be asked for by id for as long as the history keeps them.
With -F json, or with DROVER_PBS_PRO=1, it speaks as PBS Pro, where -x adds finished jobs.
Examples:
  qstat -u "$USER"
  qstat -t '14[]'
  qstat -x -f -F json 12
)";

class Qstat {
 public:
  Qstat(const ParsedArguments& words, Client client)
      : words_(&words),
        client_(std::move(client)),
        variant_(has('F') || emulates_pro() ? Variant::pro : Variant::torque) {}

  Result<int> run() {
    if (has('B')) {
      return show_server();
    }
    return has('q') || has('Q') ? list_queues() : list_jobs();
  }

 private:
  [[nodiscard]] bool has(char letter) const { return words_->has(letter); }
  [[nodiscard]] bool is_pro() const { return variant_ == Variant::pro; }
  [[nodiscard]] bool wants_history() const { return is_pro() && (has('x') || has('H')); }

  [[nodiscard]] std::unique_ptr<RecordWriter> records(std::string title, std::string group) const {
    return has('F') ? json_records(std::move(group))
                    : text_records(std::move(title), 4, !has('1') && !has('w'));
  }

  Result<std::vector<QueueView>> queues_named(const std::vector<std::string>& names) {
    DROVER_TRY(ClusterView cluster, client_.call<ClusterView>(DescribeCluster{}));
    std::vector<QueueView> chosen;
    for (const std::string& name : names) {
      const std::string_view bare = cut(name, '@').first;
      std::ranges::copy_if(cluster.queues, std::back_inserter(chosen), [&](const QueueView& queue) {
        return bare.empty() || queue.config.name == bare;
      });
      if (!bare.empty() && (chosen.empty() || chosen.back().config.name != bare)) {
        return fail(Fault::unknown_queue, "there is no queue {}; 'qstat -q' lists them",
                    quote(name));
      }
    }
    return names.empty() ? cluster.queues : chosen;
  }

  Result<int> show_server() {
    DROVER_TRY(const auto queues, queues_named({}));
    DROVER_TRY(const ConfigEditor site, ConfigEditor::fetch(client_));
    StateCounts jobs;
    std::ranges::for_each(queues, [&](const QueueView& queue) { jobs += queue.jobs; });
    const bool is_scheduling = site.word({"scheduling"}) != "false";
    if (!has('f')) {
      print_server_counts(jobs, client_.server_name(), is_scheduling);
      return 0;
    }
    std::vector<Attribute> attributes = count_attributes(jobs);
    attributes.insert(attributes.begin(), {"server_state", is_scheduling ? "Active" : "Idle"});
    std::ranges::move(listed(attributes_in(site, {Object::server})),
                      std::back_inserter(attributes));
    const auto writer = records("Server: ", "Server");
    writer->add(client_.server_name(), attributes);
    writer->close();
    return 0;
  }

  Result<int> list_queues() {
    DROVER_CHECK(refuse_letters(words_->options, has('q') ? "acfFHinrstux" : "acHinrstux"));
    DROVER_TRY(const auto queues, queues_named(words_->operands));
    if (!has('f')) {
      has('q') ? print_queue_limits(queues, client_.server_name()) : print_queue_counts(queues);
      return 0;
    }
    DROVER_TRY(const ConfigEditor site, ConfigEditor::fetch(client_));
    const auto writer = records("Queue: ", "Queue");
    for (const QueueView& queue : queues) {
      std::vector<Attribute> attributes =
          listed(attributes_in(site, {Object::queue, queue.config.name}));
      std::ranges::move(count_attributes(queue.jobs),
                        std::inserter(attributes, attributes.begin() + 1));
      writer->add(queue.config.name, attributes);
    }
    writer->close();
    return 0;
  }

  void choose_layout() {
    if (has('x') && !is_pro()) {
      records_ = xml_records("Job", "Job_Id");
    } else if (has('f') || has('F')) {
      records_ = records("Job Id: ", "Jobs");
    } else if (std::ranges::any_of(std::string_view("aiHnrsu"),
                                   [&](char letter) { return has(letter); })) {
      const Hosts hosts = has('1') ? Hosts::beside : Hosts::below;
      layout_ = wide_layout(variant_, has('n') ? hosts : Hosts::hidden, has('s'));
    } else {
      layout_ = brief_layout(variant_);
    }
  }

  void choose_filters() {
    const bool hides_ended =
        is_pro() ? !wants_history() : has('c') || os::variable("PBS_QSTAT_NO_COMPLETE");
    states_ = hides_ended ? "QHWRSE" : "QHWRSEC";
    if (has('i') || has('r') || has('H')) {
      states_ =
          std::string(has('i') ? "QHWE" : "") + (has('r') ? "RS" : "") + (has('H') ? "C" : "");
    }
    if (const auto list = words_->value('u')) {
      for (const std::string_view user : split(*list, ',')) {
        users_.emplace_back(cut(user, '@').first);
      }
    }
  }

  Result<int> list_jobs() {
    choose_filters();
    choose_layout();
    std::vector<JobId> ids;
    std::vector<std::optional<std::string>> queues(words_->operands.empty() ? 1 : 0);
    for (const std::string& operand : words_->operands) {
      if (const Result<JobId> id = parse_job_name(operand); starts_with_digit(operand)) {
        id ? ids.push_back(*id) : static_cast<void>(status_ = report_error(id.error()));
      } else {
        DROVER_CHECK(queues_named({operand}));
        queues.push_back(operand.starts_with('@')
                             ? std::nullopt
                             : std::optional(std::string(cut(operand, '@').first)));
      }
    }
    const bool with_ended = states_.ends_with('C');
    for (const auto& queue : queues) {
      DROVER_CHECK(
          show({.user = users_.size() == 1 ? std::optional(users_[0]) : std::nullopt,
                .queue = queue,
                .ended_since = with_ended && is_pro() ? std::optional(Time{}) : std::nullopt,
                .adds_recent = with_ended && !is_pro(),
                .states = states_for_letters(states_)}));
    }
    DROVER_TRY(const auto unknown, ids.empty() ? std::vector<JobId>{} : show({.ids = ids}));
    if (records_) {
      records_->close();
    }
    for (const JobId& id : unknown) {
      report(fmt::format("Unknown Job Id {}{}", is_pro() ? "" : "Error ",
                         full_id(id, false, client_.server_name())));
    }
    return unknown.empty() ? status_ : exit_code_of({Fault::unknown_job});
  }

  Result<std::vector<JobId>> show(const ListJobs& query) {
    auto unknown = add_jobs(query);
    fetcher_.flush();
    return unknown;
  }

  Result<std::vector<JobId>> add_jobs(const ListJobs& query) {
    const auto add = [&](const JobView& job) {
      const bool is_wanted = states_.find(state_letter(job)) != std::string::npos;
      if (!is_wanted && is_pro() && has_ended(job.status.state) &&
          std::ranges::count(query.ids, job.id) > 0) {
        fetcher_.flush();
        report(full_id(job.id, is_whole_array(job), client_.server_name()) +
               " Job has finished, use -x or -H to obtain historical job information");
        status_ = kHasFinished;
      }
      if (is_wanted && (users_.empty() || std::ranges::count(users_, job.definition.owner) > 0)) {
        records_ ? fetcher_.add(job) : layout_->add(job, client_.server_name());
      }
    };
    if (!is_pro() || !has('t')) {
      return for_each_row(client_, query, has('t'), add);
    }
    // PBS Pro shows an array itself above its members.
    Result<> expanded;
    auto unknown = for_each_job(client_, query, [&](JobView& job) {
      if (is_whole_array(job)) {
        add(job);
      }
      expanded = expanded.and_then([&] { return for_each_member(client_, job, add); });
    });
    DROVER_CHECK(expanded);
    return unknown;
  }

  const ParsedArguments* words_;
  Client client_;
  Variant variant_;
  Time now_ = os::now();
  std::unique_ptr<JobLayout> layout_;
  std::unique_ptr<RecordWriter> records_;
  std::string states_;
  std::vector<std::string> users_;
  VariableFetcher fetcher_{client_, [this](const JobView& job, VariableList& variables) {
                             const std::string& server = client_.server_name();
                             records_->add(full_id(job.id, is_whole_array(job), server),
                                           attributes_of(job, server, now_, variant_, &variables));
                           }};
  int status_ = 0;
};

Result<int> qstat(const Arguments& arguments) {
  if (arguments.size() == 2 && arguments.front() == "-j") {
    return sge::show_job_details(arguments.back());
  }
  DROVER_TRY(const ParsedArguments words,
             parse_short_options(arguments, "1aBcefF:GHilMnqQrRstu:wx"));
  // -e asks for execution queues only, which is always so, since routing queues keep no jobs.
  DROVER_CHECK(refuse_letters(words.options, "GlMR"));
  if (const auto format = words.value('F');
      format &&
      (lowercase(*format) != "json" || (!words.has('f') && (words.has('Q') || words.has('B'))))) {
    return fail(Fault::unsupported, "-F takes only json, together with -f");
  }
  DROVER_TRY(Client client, connect_with({}));
  return Qstat(words, std::move(client)).run();
}

}  // namespace

constexpr Program kQstat{"qstat", kQstatHelp, qstat};

}  // namespace drover::frontend::pbs
