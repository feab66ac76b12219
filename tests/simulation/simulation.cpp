#include "tests/simulation/simulation.hpp"

#include <algorithm>

#include "runtime/requests/alterations.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSteps = 2500;
constexpr uint32_t kMembers = 3;
constexpr Duration kHistory = 1000h;

}  // namespace

Simulation::Simulation(uint64_t seed, EventCounts& counts, bool is_verbose)
    : random_(seed),
      counts_(&counts),
      is_verbose_(is_verbose),
      has_active_operator_(seed % 4 == 3),
      has_workflows_(seed % 4 == 0),
      policy_{.licences = {{{"solver", 2}}}},
      oracle_(reader_, nodes_, policy_.licences) {
  const SimulatedNode::Observer observer{
      [this](const SimulatedNode& node, const LaunchOrder& order) {
        note(order.node_role.nodes > 1 ? "launches of parallel jobs" : "launches of serial jobs",
             fmt::format("{} on {}{}", file_name_of(order.attempt), node.name(),
                         order.is_rerunnable ? "" : ", not rerunnable"));
        oracle_.check_launch(node, order, latest_);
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
    call(Submit{{job}, {{job.command.environment, "content"}}});
  } else if (roll < 19 && has_workflows_ && !oracle_.acknowledged().empty()) {
    hold_or_release();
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
    move_a_message();
    move_a_message();
  }
}

void Simulation::act_as_operator() {
  constexpr std::array kActions = {Action::cancel,  Action::hold,    Action::release,
                                   Action::requeue, Action::suspend, Action::resume,
                                   Action::start};
  const JobId job = any_job().first;
  if (random_.one_in(4)) {
    call(Alteration{.job = job.number, .resources = random_job().resources});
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
  for (MemberIndex index = 1; index <= kMembers; ++index) {
    parts.push_back({job, index});
  }
  for (const JobId& part : parts) {
    for (const KeptFiles& files : reader_.record(part).value_or(JobStatus{}).kept) {
      note("late deliveries", to_string(part));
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
  note("healings");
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
  for (const auto& [job, name] : std::map(oracle_.acknowledged())) {
    call(Control{.action = Action::release, .job = {job}, .holds = HoldKinds{true, true, true}});
  }
  for (int round = 0; round < kMostRounds && (round == 0 || is_busy()); ++round) {
    clocks_.steady += 500ms;
    clocks_.error += round % 50 == 49 ? Duration(3h) : 0h;  // Past any start time.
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
  spec.command.environment = {random_.between(0, 2), 0};
  return spec;
}

/// An acknowledged job or one of its members, and whether it is a whole array.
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
  if (tracker_) {
    tracker_->accept({.tag = CallTag{tag}},
                     {.user = "ann", .key = {tag, 0}, .authority = Authority::site_operator},
                     pack(unanswered_.at(tag)));
    serve_requests();
  }
}

void Simulation::serve(const ClientRequest& inquiry) {
  const Caller& caller = inquiry.caller;
  Request request = inquiry.request.unpack().value();
  SimulatedServer& server = server_.value();
  if (auto receipt = reader_.receipt(caller)) {
    server.to_gateway(Answer{caller.request, std::move(*receipt)});
  } else if (auto* submit = std::get_if<Submit>(&request)) {
    server.to_queue("batch", Submission{caller, std::move(*submit), {"batch"}});
  } else if (const auto* control = std::get_if<Control>(&request)) {
    server.to_job(control->job.number, JobCommand{caller, *control});
  } else if (const auto* alteration = std::get_if<Alteration>(&request)) {
    const auto revision =
        prepare_alteration(caller, *alteration, {.policy = policy_}, reader_, clocks_.wall());
    revision ? server.to_queue("batch", *revision)
             : server.to_gateway(Answer{caller.request, pack(Response(revision.error()))});
  } else {
    const ManageNode& change = std::get<ManageNode>(request);
    server.to_node(change.node, NodeCommand{caller, change}, kAtOnce);
  }
}

void Simulation::serve_requests() {
  for (const ClientRequest& inquiry : tracker_.value().take_requests()) {
    serve(inquiry);
  }
  for (const auto& [to, packed] : tracker_.value().take_replies()) {
    const Response response = packed.unpack().value();
    const auto call = unanswered_.extract(value_of(to.tag));
    oracle_.holds().on_answer(value_of(to.tag), std::holds_alternative<Done>(response));
    if (const auto* submitted = std::get_if<Submitted>(&response)) {
      note("jobs acknowledged", to_string(JobId{submitted->first}));
      oracle_.on_acknowledged(submitted->first, std::get<Submit>(call.mapped()).jobs.front().name);
    }
  }
}

void Simulation::start_server() {
  const uint32_t lease = random_.between(0, 7);
  policy_.lease = lease == 0 ? std::nullopt : std::optional<Duration>(lease < 3 ? 12s : 4s);
  policy_.discipline = static_cast<Discipline>(random_.between(0, 3));
  policy_.sections = {
      {Credential::qos, "high", {.preempts = {"low"}}},
      {Credential::qos, "low", {.when_preempted = static_cast<Preemption>(random_.between(0, 2))}}};
  note("server starts",
       "with a lease of " + (policy_.lease ? format_duration(*policy_.lease) : "none"));
  disk_.cut_power(true);
  server_.emplace(store_, clocks_, policy_, kHistory,
                  [this](const GatewayMessage& message) { on_gateway(message); });
  tracker_.emplace(RequestTracker::Caps{});
  for (const auto& [tag, request] : std::map(unanswered_)) {
    send(tag);
  }
}

void Simulation::crash_server() {
  server_.reset();
  tracker_.reset();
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
    tracker_.value().answer(*answer);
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
      node->post(std::move(order));
    }
  }
  has_store_failed_ = has_store_failed_ || std::holds_alternative<StoreFailed>(message);
}

void Simulation::receive_from_agent(SimulatedNode& node) {
  const auto greet = [&](const AgentHello& hello) {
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
    std::visit(Overloaded{greet, pass_on}, *message);
  }
}

void Simulation::end_session(SimulatedNode& node) {
  if (const auto session = std::exchange(node.session, std::nullopt)) {
    server_.value().to_node(node.name(), AgentLeft{*session}, kAtOnce);
  }
}

}  // namespace drover::test
