#include "tests/simulation/failover/failover.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "tests/simulation/ensure.hpp"

namespace drover::test::failover {

using namespace std::chrono_literals;

Simulation::Simulation(uint64_t seed, EventCounts& counts, bool is_verbose, PlantedBug bug)
    : random_(seed), counts_(&counts), is_verbose_(is_verbose), bug_(bug) {
  bounds_ = {.piece = {40},
             .in_flight = {random_.between(100, 1000)},
             .kept_log = {random_.between(0, 1500)},
             .longest_log = {random_.between(1000, 4000)},
             .merged_write = {random_.between(1, 200)}};
  servers_.resize(random_.between(2, kMostServers));
  least_copies_ = random_.one_in(4) ? 2 : 1;
  for (size_t server = 0; server < servers_.size(); ++server) {
    servers_[server].name = std::string(1, static_cast<char>('a' + server));
  }
  servers_.front().disk.copy = {.id = {0, ++copies_made_}};
  record_ = {1, {}, {servers_.front().disk.copy->id}};
}

void Simulation::run() {
  for (size_t server = 0; server < servers_.size(); ++server) {
    start(server);
  }
  for (size_t node = 0; node < nodes_.size(); ++node) {
    send_heartbeat(node);
  }
  for (Duration time = 500ms; time < 10s; time += Duration(random_.between(0, 1200))) {
    after(time, [this] { inflict_fault(); });
    after(time + Duration(random_.between(0, 300)), [this] { submit(); });
  }
  run_until([] { return false; }, 10s);

  end_faults();
  const auto is_settled = [&] {
    return whole_leader() &&
           std::ranges::all_of(std::views::iota(1U, last_key_ + 1),
                               [&](uint32_t key) { return history_.is_answered(key); });
  };
  if (!run_until(is_settled, 20s)) {
    describe_servers();
    // Only a leader that all its standbys still follow can give etcd its record back.
    ensure(has_lost_record_, "the cluster did not recover once the faults had ended");
    note("runs that end with no leader, since etcd lost its record");
    return;
  }
  // The messages that were delayed arrive first.
  run_until([&] { return now_ > 12s && is_settled(); }, 20s);
  if (const std::optional<size_t> leader = whole_leader()) {
    try_last_fault(*leader);
  }
}

void Simulation::note(std::string_view what, std::string_view detail) {
  ++(*counts_)[what];
  if (is_verbose_) {
    fmt::print("{:>7} ms  {} {}\n", now_.count(), what, detail);
  }
}

void Simulation::describe_servers() {
  for (const Server& server : servers_) {
    if (server.process) {
      note("servers that are left without a leader",
           fmt::format("{}: {}", server.name,
                       server.process->standby ? server.process->standby->why_not_leader()
                                               : "it leads, but not every standby is in step"));
    }
  }
}

void Simulation::after(Duration delay, std::function<void()> action) {
  if (free_actions_.empty()) {
    free_actions_.push_back(actions_.size());
    actions_.emplace_back();
  }
  actions_[free_actions_.back()] = std::move(action);
  events_.push({now_ + delay, ++events_made_, free_actions_.back()});
  free_actions_.pop_back();
}

void Simulation::on_process(size_t server, Duration delay, std::function<void(Process&)> action) {
  after(delay, [this, server, run = servers_[server].run, action = std::move(action)]() mutable {
    run_on_process(server, run, action);
  });
}

void Simulation::run_on_process(size_t server, uint64_t run,
                                std::function<void(Process&)>& action) {
  Server& own = servers_[server];
  if (own.run != run || !own.process) {
    return;
  }
  if (now_ < own.stopped_until) {
    on_process(server, own.stopped_until - now_, std::move(action));
  } else {
    action(*own.process);
  }
}

std::optional<Duration> Simulation::travel(size_t from, size_t to) {
  if (now_ < cut_until_.at(from).at(to) || (has_faults_ && random_.one_in(60))) {
    return std::nullopt;
  }
  if (!has_faults_) {
    return 1ms;
  }
  return Duration(random_.one_in(50) ? random_.between(1, 2000) : random_.between(1, 3));
}

bool Simulation::run_until(const std::function<bool()>& is_done, Duration longest) {
  for (const Duration end = now_ + longest; now_ < end;) {
    const Duration step_end = std::min(end, now_ + replication::kTickLength);
    while (events_.top().due <= step_end) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.due;
      free_actions_.push_back(event.action);
      std::exchange(actions_[event.action], {})();
    }
    now_ = step_end;
    if (is_done()) {
      return true;
    }
  }
  return false;
}

void Simulation::inflict_fault() {
  const auto any_server = [&] {
    return random_.between(0, static_cast<uint32_t>(servers_.size()) - 1);
  };
  // Faults of the leader are the likeliest to do harm, so it gets more than its share.
  const auto leader = std::ranges::find_if(
      servers_, [](const Server& one) { return one.process && one.process->is_serving; });
  const size_t server =
      leader != servers_.end() && random_.one_in(3) ? leader - servers_.begin() : any_server();
  Server& own = servers_[server];
  const Duration length(random_.between(0, 5000));
  const auto cut = [&](size_t other, bool is_both_ways) {
    cut_until_.at(server).at(other) = now_ + length;
    cut_until_.at(other).at(server) = is_both_ways ? now_ + length : 0ms;
  };
  switch (random_.between(0, 10)) {
    case 0:
    case 1:
      note("crashes", own.name);
      crash(server, length / 2);
      break;
    case 2:
      note("stops", own.name);
      own.stopped_until = now_ + length / 2;
      break;
    case 3:
      note("cuts from all but a node", own.name);
      for (size_t other = 0; other <= kEtcd; ++other) {
        cut(other, true);
      }
      cut(kFirstNode + (own.disk.assigned_node() == 0 ? 1 : 0), true);
      break;
    case 4:
      note("cuts of one link", own.name);
      cut(random_.between(0, kEtcd), random_.one_in(2));
      break;
    case 5:
      note("outages of etcd");
      for (size_t other = 0; other < servers_.size(); ++other) {
        cut_until_.at(random_.one_in(4) ? kEtcd : other).at(kEtcd) = now_ + length;
        cut_until_.at(kEtcd).at(other) = now_ + length;
      }
      break;
    case 6:
      note("slow disks", own.name);
      own.sync_time = random_.one_in(2) ? length / 2 : 1ms;
      break;
    case 7:
      wipe(server);
      break;
    case 8:
      if (replication::Actions actions;
          own.process && own.process->leader && now_ >= own.stopped_until &&
          own.process->leader->hand_over(servers_[any_server()].name, actions)) {
        note("handovers", own.name);
        advance(server, std::move(actions));
      }
      break;
    case 9:
      note("power cuts of all servers");
      for (size_t each = 0; each < servers_.size(); ++each) {
        crash(each, Duration(random_.between(0, 1500)));
      }
      break;
    default:
      if (random_.one_in(8) && !std::exchange(has_lost_record_, true)) {
        note("losses of etcd's record");
        record_.reset();
      }
  }
}

/// A disk is wiped only if that leaves a copy that can be elected.
void Simulation::wipe(size_t server) {
  const auto can_be_elected = [&](const Server& other) {
    return &other != &servers_[server] && other.disk.copy &&
           !(other.process && other.process->is_copying) &&
           std::ranges::count(record_->in_step, other.disk.copy->id) > 0;
  };
  if (record_ && servers_[server].requests_to_etcd == 0 &&
      std::ranges::any_of(servers_, can_be_elected)) {
    note("wiped disks", servers_[server].name);
    crash(server, Duration(random_.between(0, 1000)));
    servers_[server].disk = {};
  }
}

void Simulation::end_faults() {
  note("ends of the faults");
  has_faults_ = false;
  cut_until_ = {};
  for (Server& server : servers_) {
    server.sync_time = 1ms;
  }
}

std::optional<size_t> Simulation::whole_leader() const {
  for (size_t server = 0; server < servers_.size(); ++server) {
    const std::optional<Process>& process = servers_[server].process;
    if (process && process->is_serving && record_ && process->term == record_->term &&
        record_->in_step.size() == servers_.size() && now_ >= servers_[server].stopped_until &&
        process->leader->view().copies() == servers_.size()) {
      return server;
    }
  }
  return std::nullopt;
}

void Simulation::expect_progress(std::string_view when) {
  const uint32_t key = submit();
  ensure(run_until([&] { return history_.is_answered(key); }, 5s), "no job was taken within 5 s {}",
         when);
}

void Simulation::try_last_fault(size_t leader) {
  constexpr Duration kForGood = 1h;
  const uint32_t choice = random_.between(0, 4);
  if (choice == 0) {
    note("whole sets without etcd");
    cut_until_.at(kEtcd).fill(kForGood);
    run_until([] { return false; }, 2s);
    expect_progress("without etcd");
  } else if (choice == 1 && !std::exchange(has_lost_record_, true)) {
    note("whole sets whose record is lost");
    record_.reset();
    ensure(run_until([&] { return whole_leader().has_value(); }, 5s),
           "the record was not put back");
  } else if (servers_.size() > least_copies_) {
    note("ends of the leader of a whole set");
    if (choice == 2) {
      servers_[leader].stopped_until = kForGood;
    } else if (choice == 3) {
      crash(leader, kForGood);
    } else {
      cut_until_.at(leader).fill(kForGood);
      std::ranges::for_each(cut_until_, [&](auto& links) { links.at(leader) = kForGood; });
    }
    expect_progress("of the leader's end");
  }
}

}  // namespace drover::test::failover
