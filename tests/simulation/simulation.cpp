#include "tests/simulation/simulation.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "transport/crypto.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSteps = 2500;
constexpr uint32_t kMembers = 3;
constexpr uint32_t kStreamMembers = 12;
constexpr Duration kHistory = 1000h;
constexpr const char* kDoor = "door";

/// One of a few environments, so that some jobs share one.
Attachment environment_number(uint64_t number) {
  std::string bytes = encode(Environment{{{"NUMBER", std::to_string(number)}}});
  return {digest_of(bytes), std::move(bytes)};
}

}  // namespace

Simulation::Simulation(uint64_t seed, EventCounts& counts, bool is_verbose, PlantedBug bug)
    : random_(seed),
      counts_(&counts),
      is_verbose_(is_verbose),
      bug_(bug),
      has_active_operator_(seed % 4 == 3),
      has_workflows_(seed % 4 == 0),
      has_choices_(seed % 4 == 1),
      has_streams_(seed % 3 == 2),
      has_campaigns_(seed % 8 == 2),
      policy_{.licences = {{{"solver", 2}}}},
      oracle_(reader_, nodes_, policy_.licences) {
  const SimulatedNode::Observer observer{
      [this](const SimulatedNode& node, const LaunchOrder& order) {
        note(order.node_role.nodes > 1 ? "launches of parallel jobs" : "launches of serial jobs",
             fmt::format("{} on {}{}", file_name_of(order.attempt), node.name(),
                         order.is_rerunnable ? "" : ", not rerunnable"));
        oracle_.check_launch(node, order, latest_);
        if (has_choices_ && server_) {
          note(order.queue == "right" ? "launches in a second queue" : "launches in a first queue");
          server_->to_node(node.name(), StepReport{order.attempt, {{}}}, kAtOnce);
        }
      },
      [this] { oracle_.check_what_executes(); },
      [this](const SimulatedNode& node, const AttemptId& attempt) {
        oracle_.on_ready(node, attempt);
      },
      [this](const AttemptId& attempt) { oracle_.on_script_not_started(attempt); },
      [this](const SimulatedNode& node, const PreemptOrder& order) {
        const char* what =
            order.preemption.eviction == Eviction::none ? "resumptions" : "evictions";
        note(order.preemption.is_suspended ? "suspensions" : what,
             file_name_of(order.attempt) + " on " + node.name());
        Oracle::check_room(node);
      }};
  nodes_.emplace_back("n1", std::vector<std::string>{"a", "b"}, clocks_, random_, observer);
  nodes_.emplace_back("n2", std::vector<std::string>{"b"}, clocks_, random_, observer);
  nodes_.emplace_back("n3", std::vector<std::string>{}, clocks_, random_, observer);
  for (SimulatedNode& node : nodes_) {
    node.has_unusual_ends = has_workflows_;
    node.sends_samples = seed % 8 == 0;
  }
  if (has_choices_) {
    policy_.queues.push_back({.name = "left", .properties = {"n1"}});
    policy_.queues.push_back({.name = "right", .properties = {"n2|n3"}});
  }
}

void Simulation::run() {
  start_server();
  for (SimulatedNode& node : nodes_) {
    node.connect();
  }
  deliver_all_messages();
  for (int step = 0; step < kSteps; ++step) {
    clocks_.steady += Duration(random_.between(0, 30));
    latest_ = std::max(latest_, clocks_.wall());
    do_something();
  }
  run_without_faults();
  if (has_campaigns_) {
    // A job that is skipped in the very moment of a retry needs another one.
    for (const char* campaign : {"odd", "even"}) {
      call(Retry{{.filter = {.campaign = campaign}}});
      deliver_all_messages();
    }
    run_without_faults();
  }
  oracle_.check_the_end();
  ensure(server_.value().jobs_in_memory() == 0, "ended jobs stayed in memory");
  expire_history();
}

void Simulation::note(std::string_view what, std::string_view detail) {
  ++(*counts_)[what];
  if (is_verbose_) {
    fmt::print("{:>7} ms  {} {}\n", clocks_.steady.count(), what, detail);
  }
}

void Simulation::do_something() {
  SimulatedNode& node = *random_.pick(nodes_);
  const uint32_t roll = random_.between(0, 999);
  if (roll < 10) {
    const JobSpec job = random_job();
    call(Submit{{job}, {environment_number(0), environment_number(1), environment_number(2)}});
  } else if (roll < 19 && has_workflows_ && !oracle_.acknowledged().empty()) {
    hold_or_release();
  } else if (roll < 13 && has_choices_ && !oracle_.acknowledged().empty()) {
    change_choices();
  } else if (roll >= 990 && has_campaigns_ && !oracle_.acknowledged().empty()) {
    mend_campaign();
  } else if (roll < 15 && !oracle_.acknowledged().empty()) {
    has_active_operator_
        ? act_as_operator()
        : call(Control{static_cast<Action>(random_.between(0, 2)), any_job().first});
  } else if (roll < 25) {
    cause_a_fault(node);
  } else if (roll < 30) {
    node.is_cut_off = node.is_cut_off && random_.one_in(2);
    node.revive();
  } else if (roll < 40 && !server_) {
    start_server();
  } else if (roll < 80) {
    node.work(true);
  } else if (roll < 200 && server_) {
    node.connect();
    node.heartbeat_if_due();
  } else {
    move_messages(node, roll < 300);
  }
}

void Simulation::move_messages(SimulatedNode& node, bool may_work) {
  // A stream of jobs takes many messages before any is launched ahead.
  for (int moves = has_streams_ ? 8 : 2; moves > 0; --moves) {
    move_a_message();
  }
  if (has_streams_ && may_work) {
    node.work(random_.one_in(4));
  }
}

void Simulation::act_as_operator() {
  constexpr std::array kActions = {Action::cancel,  Action::hold,    Action::release,
                                   Action::requeue, Action::suspend, Action::resume,
                                   Action::start};
  const JobId job = any_job().first;
  if (random_.one_in(4)) {
    call(Alteration{.job = job.number, .resources = random_job().resources});
  } else if (random_.one_in(8)) {
    note("requests for several jobs");
    call(ControlJobs{{random_.one_in(2) ? Action::cancel : Action::hold},
                     {job, any_job().first, {JobNumber{1'000'000}}}});
  } else if (random_.one_in(6)) {
    call(Alteration{.job = job.number, .time_limit = Duration(random_.between(1, 5000))});
  } else {
    const Action action = *random_.pick(kActions);
    if (action == Action::start) {
      oracle_.on_forced_start(job.number);
    }
    call(Control{action, job});
  }
}

void Simulation::hold_or_release() {
  if (random_.one_in(8)) {
    call(Control{Action::cancel, any_job().first});
    return;
  }
  const uint32_t kinds = random_.between(1, 7);
  const bool holds = random_.one_in(3);
  note(holds ? "holds by kind" : "releases by kind");
  call(Control{.action = holds ? Action::hold : Action::release,
               .job = any_job().first,
               .holds = HoldKinds{(kinds & 1U) != 0, (kinds & 2U) != 0, (kinds & 4U) != 0}});
}

void Simulation::deliver(JobNumber job) {
  std::vector<JobId> parts = {{job}};
  for (MemberIndex index = 1; index <= kStreamMembers; ++index) {
    parts.push_back({job, index});
  }
  for (const JobId& part : parts) {
    for (const KeptFiles& files : reader_.record(part).value_or(JobStatus{}).kept) {
      note("late deliveries", to_string(part));
      oracle_.on_delivered({part, files.attempt});
      call(Control{
          .action = Action::collect, .job = part, .attempt = files.attempt, .is_delivered = true});
    }
  }
}

void Simulation::cause_a_fault(SimulatedNode& node) {
  switch (random_.between(0, 11)) {
    case 0:
      note("server crashes");
      crash_server();
      break;
    case 1:
      disk_.fail_next_write();
      break;
    case 2:
    case 3:
      note("partitions", node.name());
      node.is_cut_off = true;
      break;
    case 4:
    case 5:
      note("broken connections", node.name());
      node.break_connection();
      if (random_.one_in(2)) {
        end_session(node);
      }
      break;
    case 6:
      note("agent kills", node.name());
      node.kill_agent();
      end_session(node);
      break;
    case 7:
      note("node power cuts", node.name());
      node.power_off();
      break;
    case 8:
      note("clock jumps");
      clocks_.error = Duration(std::chrono::minutes(random_.between(0, 240))) - 2h;
      break;
    case 9:
      note("stalls of everything");
      clocks_.steady += Duration(random_.between(0, 12'000));
      break;
    case 10:
      if (!unanswered_.empty()) {
        note("repeated calls");
        send(random_.pick(unanswered_)->first);
      }
      break;
    default:
      call(ManageNode{random_.one_in(3) ? NodeAction::drain : NodeAction::resume, node.name()});
      break;
  }
}

void Simulation::move_a_message() {
  if (!server_) {
    return;
  }
  SimulatedNode& node = *random_.pick(nodes_);
  if (node.has_mail() && random_.one_in(2)) {
    random_.one_in(2) ? receive_from_agent(node) : node.deliver_to_agent();
  } else {
    server_->step(random_);
  }
  if (has_store_failed_) {
    note("power cuts during a write");
    crash_server();
  }
}

void Simulation::deliver_all_messages() {
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    while (server_.value().step(random_)) {
    }
    for (SimulatedNode& node : nodes_) {
      for (; node.has_mail(); has_moved = true) {
        receive_from_agent(node);
        node.deliver_to_agent();
      }
    }
  }
}

/// With no more faults, lets every job reach its end.
void Simulation::run_without_faults() {
  constexpr int kMostRounds = 1000;
  note("runs to the end without faults");
  disk_.cut_power(true);
  while (server_ && server_->step(random_)) {  // A write may just have failed.
  }
  if (has_store_failed_) {
    crash_server();
  }
  if (!server_) {
    start_server();
  }
  for (SimulatedNode& node : nodes_) {
    node.is_cut_off = false;
    node.revive();
    node.connect();
  }
  const auto is_busy = [&] {
    return oracle_.keys_in(keys::Table::live_jobs) > 0 ||
           std::ranges::any_of(nodes_, [&](const SimulatedNode& node) {
             return !node.processes().empty() ||
                    reader_.node(node.name()).value().state != NodeState::up;
           });
  };
  deliver_all_messages();
  release_all();
  for (int round = 0; round < kMostRounds && (round == 0 || is_busy()); ++round) {
    clocks_.steady += 500ms;
    // This jumps past any start time.
    clocks_.error += round % 50 == 49 ? Duration(3h) : 0h;
    if (has_campaigns_ && round % 10 == 0) {
      release_all();
    }
    if (has_active_operator_ && round % 10 == 0) {
      resume_all();
    }
    for (SimulatedNode& node : nodes_) {
      if (reader_.node(node.name()).value().drained_for) {
        call(ManageNode{NodeAction::resume, node.name()});
      }
      node.heartbeat_if_due();
      node.work(false);
      node.work(false);
    }
    latest_ = std::max(latest_, clocks_.wall());
    deliver_all_messages();
  }
  for (const auto& [job, name] : oracle_.acknowledged()) {
    deliver(job);
  }
  deliver_all_messages();
}

void Simulation::release_all() {
  for (const auto& [job, name] : std::map(oracle_.acknowledged())) {
    call(Control{.action = Action::release, .job = {job}, .holds = HoldKinds{true, true, true}});
  }
}

void Simulation::resume_all() {
  for (const auto& [job, name] : oracle_.acknowledged()) {
    if (reader_.record({job}).value().state_counts()[State::suspended] > 0) {
      call(Control{Action::resume, {job}});
    }
  }
}

void Simulation::expire_history() {
  const size_t receipts = oracle_.keys_in(keys::Table::receipts);
  crash_server();
  clocks_.steady += kHistory + kReceiptLifetime + 100h;
  start_server();
  deliver_all_messages();
  ensure(oracle_.keys_in(keys::Table::receipts) == receipts,
         "receipts expired before clients could retry");
  clocks_.steady += 2 * kReceiptGraceAfterStart;
  deliver_all_messages();
  oracle_.check_history_is_gone();
}

void Simulation::join_stream(JobSpec& spec) {
  spec.resources = {.chunks = {{.amounts = {{"cores", 4}}}}, .licences = {}};
  spec.qos = "low";
  spec.time_limit = 5s;
  spec.overrun = Overrun::kill;
  spec.rerunnable = true;
  if (random_.one_in(2)) {
    spec.array =
        ArraySpec{{{{1, kStreamMembers}}}, spec.array ? spec.array->max_running : std::nullopt};
    std::erase_if(spec.dependencies, [](const Dependency& one) { return one.memberwise; });
  }
}

JobSpec Simulation::random_job() {
  JobSpec spec{.name = fmt::format("job{}", last_call_ + 1),
               .queue = "batch",
               .time_limit = Duration(random_.between(1, 5000)),
               .hold = random_.one_in(10),
               .retries = random_.between(0, 1),
               .rerunnable = !random_.one_in(4)};
  Chunk chunk{.count = random_.one_in(3) ? random_.between(2, 3) : 1,
              .amounts = {{"cores", random_.between(1, 3)}, {"memory", random_.between(0, 5)}},
              .may_share_node = random_.one_in(4)};
  if (random_.one_in(4)) {
    chunk.amounts.push_back({random_.one_in(2) ? "gpus" : "gpus:b", 1});
  }
  spec.resources = {.chunks = {chunk}, .is_exclusive = random_.one_in(10)};
  if (random_.one_in(4)) {
    spec.resources.licences = {{"solver", random_.between(1, 2)}};
  }
  spec.qos = random_.one_in(4) ? "high" : "low";
  spec.overrun = static_cast<Overrun>(random_.between(0, 2));
  spec.overrun = spec.overrun == Overrun::requeue && !spec.rerunnable ? std::nullopt : spec.overrun;
  if (random_.one_in(8)) {
    spec.start_after = clocks_.wall() + Duration(random_.between(0, 2000));
  }
  if (random_.one_in(3)) {
    spec.array = ArraySpec{{{{1, kMembers}}}, random_.one_in(2) ? std::optional(2U) : std::nullopt};
  }
  while (random_.one_in(has_workflows_ ? 2 : 3) && !oracle_.acknowledged().empty()) {
    const auto [parent, is_array] = any_job();
    spec.dependencies.push_back({static_cast<Condition>(random_.between(0, 3)), parent,
                                 is_array && spec.array && !random_.one_in(3)});
    if (Dependency& last = spec.dependencies.back(); has_workflows_) {
      last.or_ended = last.condition == Condition::started && random_.one_in(2);
      last.heeds_halt = last.condition == Condition::ended && random_.one_in(2);
    }
  }
  if (has_choices_) {
    add_choices(spec);
  }
  if (has_streams_ && !random_.one_in(12)) {
    join_stream(spec);
  }
  if (has_campaigns_) {
    join_campaign(spec);
  }
  spec.command.arguments = {"true"};
  spec.command.directory = "/";
  spec.command.output = "/dev/null";
  spec.command.environment = environment_number(random_.between(0, 2)).digest;
  return spec;
}

/// Picks an acknowledged job or one of its members, and says whether the pick is a whole array.
std::pair<JobId, bool> Simulation::any_job() {
  const JobNumber job = random_.pick(oracle_.acknowledged())->first;
  const bool is_array = reader_.record({job}).value().array.has_value();
  if (is_array && random_.one_in(2)) {
    return {{job, random_.between(1, kMembers)}, false};
  }
  return {{job}, is_array};
}

void Simulation::call(const Request& request) {
  unanswered_[++last_call_] = request;
  if (const auto* control = std::get_if<Control>(&request); control != nullptr && control->holds) {
    oracle_.holds().on_call(last_call_, *control);
  }
  send(last_call_);
}

void Simulation::send(uint32_t tag) {
  if (router_) {
    const Call call{kProtocolVersion, CallTag{tag}, {tag, 0}, pack(unanswered_.at(tag))};
    router_->on_call(kDoor, {.user = "ann", .call = call}, clocks_.wall());
    serve_requests();
  }
}

void Simulation::serve_requests() {
  for (ClientRequest& request : router_.value().tracker().take_requests()) {
    for (NextStep& step : handler_.serve(std::move(request), clocks_.wall())) {
      take_step(std::move(step), server_.value(),
                [](const Reconfiguration& /*never requested*/) { DROVER_UNREACHABLE(); });
    }
  }
  for (const auto& [door, message] : router_.value().take_outgoing()) {
    on_reply(std::get<RelayedReply>(message).reply);
  }
}

void Simulation::on_reply(const Reply& reply) {
  const Response response = reply.response.unpack().value();
  const auto call = unanswered_.extract(value_of(reply.tag));
  oracle_.holds().on_answer(value_of(reply.tag), std::holds_alternative<Done>(response));
  if (const auto* submitted = std::get_if<Submitted>(&response)) {
    note("jobs acknowledged", to_string(JobId{submitted->first}));
    oracle_.on_acknowledged(submitted->first, std::get<Submit>(call.mapped()).jobs.front().name);
  } else if (const auto* retried = std::get_if<Retried>(&response)) {
    note(retried->restored > 0 ? "retries that bring back skipped jobs" : "other retries");
  } else if (const auto* error = std::get_if<Error>(&response)) {
    // The request handler turns an exception into such an error.
    ensure(error->fault != Fault::system && error->fault != Fault::malformed,
           "the server failed on a request: {}", error->message);
  }
}

void Simulation::start_server() {
  const uint32_t lease = random_.between(0, 7);
  policy_.lease = lease == 0 ? std::nullopt : std::optional<Duration>(lease < 3 ? 12s : 4s);
  policy_.discipline = static_cast<Discipline>(random_.between(0, 3));
  policy_.launch_ahead = Duration(random_.between(250, 20'000));
  policy_.sections = {
      {Credential::qos, "high", {.preempts = {"low"}}},
      {Credential::qos, "low", {.when_preempted = static_cast<Preemption>(random_.between(0, 2))}}};
  note("server starts",
       "with a lease of " + (policy_.lease ? format_duration(*policy_.lease) : "none"));
  disk_.cut_power(true);
  server_.emplace(
      store_, clocks_, policy_, kHistory,
      [this](const GatewayMessage& message) { on_gateway(message); }, bug_);
  config_.set({.policy = policy_});
  router_.emplace(keys_, Staff{.operators = {"ann"}}, "drover");
  // The host has no name, so nodes do not ask it about accounts, which the simulation does not
  // have.
  router_->on_door_joined(kDoor, {.role = HostRole::admin});
  for (const auto& [tag, request] : std::map(unanswered_)) {
    send(tag);
  }
}

void Simulation::crash_server() {
  server_.reset();
  router_.reset();
  has_store_failed_ = false;
  disk_.cut_power(random_.one_in(3));
  for (SimulatedNode& node : nodes_) {
    node.break_connection();
    node.session.reset();
  }
  oracle_.check_nothing_is_lost();
}

void Simulation::on_gateway(const GatewayMessage& message) {
  if (const auto* answer = std::get_if<Answer>(&message)) {
    router_.value().tracker().answer(*answer);
    serve_requests();
  } else if (const auto* wanted = std::get_if<DeliveryWanted>(&message)) {
    if (random_.one_in(2)) {
      deliver(wanted->job.number);
    }
  } else if (const auto* delivery = std::get_if<AgentDelivery>(&message)) {
    const auto node = std::ranges::find(nodes_, delivery->session, &SimulatedNode::session);
    if (node != nodes_.end() && node->is_session_live) {
      ToAgent order = delivery->message.unpack().value();
      if (const auto* stop = std::get_if<StopOrder>(&order);
          stop != nullptr && stop->is_superseded) {
        note("superseded attempts", file_name_of(stop->attempt) + " on " + node->name());
      }
      if (const auto* chained = std::get_if<ChainedLaunchOrder>(&order)) {
        note(chained->after ? "launches ahead" : "launches that open a chain",
             file_name_of(chained->order.attempt) + " on " + node->name());
      }
      node->post(std::move(order));
    }
  }
  has_store_failed_ = has_store_failed_ || std::holds_alternative<StoreFailed>(message);
}

void Simulation::receive_from_agent(SimulatedNode& node) {
  const auto on_hello = [&](const AgentHello& hello) {
    end_session(node);
    node.session = SessionId{++last_session_};
    node.is_session_live = true;
    server_.value().to_node(node.name(), AgentJoined{*node.session, hello}, kAtOnce);
    node.post(Welcome{.epoch = server_.value().epoch(),
                      .node_settings = {policy_.lease},
                      .stamp = hello.stamp,
                      .revision = kProtocolRevision});
  };
  const auto pass_on = [&](const auto& report) {
    if (node.is_session_live) {
      server_.value().to_node(node.name(), report, kAtOnce);
    }
  };
  if (const auto message = node.take_for_server()) {
    if (const auto* outcome = std::get_if<LaunchOutcome>(&*message);
        outcome != nullptr && !outcome->has_started) {
      note("launches given back", file_name_of(outcome->attempt) + " on " + node.name());
    }
    std::visit(Overloaded{on_hello, pass_on}, *message);
  }
}

void Simulation::end_session(SimulatedNode& node) {
  if (const auto session = std::exchange(node.session, std::nullopt)) {
    server_.value().to_node(node.name(), AgentLeft{*session}, kAtOnce);
  }
}

}  // namespace drover::test
