// The part of the simulation that does for each server what Replica does for a real one.

#include <algorithm>
#include <utility>

#include "tests/simulation/failover/failover.hpp"

namespace drover::test::failover {

using namespace std::chrono_literals;
using namespace replication;

std::vector<std::string> Simulation::peers_of(size_t server) const {
  std::vector<std::string> peers;
  std::ranges::transform(servers_, std::back_inserter(peers), &Server::name);
  std::erase(peers, servers_[server].name);
  return peers;
}

void Simulation::start(size_t server) {
  Server& own = servers_[server];
  if (own.process) {
    return;
  }
  own.process.emplace();
  own.process->standby.emplace(own.name, own.disk.copy, ++own.run << 32U, bounds_)
      .set_peers(peers_of(server));
  tick(server);
}

void Simulation::crash(size_t server, Duration downtime) {
  servers_[server].process.reset();
  servers_[server].stopped_until = {};
  after(downtime, [this, server, run = ++servers_[server].run] {
    if (servers_[server].run == run) {
      start(server);
    }
  });
  for (size_t other = 0; other < servers_.size(); ++other) {
    if (const std::optional<Duration> delay = travel(server, other); delay && random_.one_in(2)) {
      on_process(other, *delay, [this, server](Process& process) {
        if (process.standby) {
          process.standby->on_disconnected(servers_[server].name);
        }
      });
    }
  }
}

void Simulation::tick(size_t server) {
  on_process(server, kTickLength + Duration(random_.between(0, 3)),
             [this, server](Process& process) {
               tick(server);
               Actions actions;
               if (process.leader) {
                 process.leader->tick(actions);
                 watch_lease(server);
               } else {
                 process.standby->tick(actions);
               }
               advance(server, std::move(actions));
             });
}

void Simulation::advance(size_t server, Actions actions) {
  Process& process = servers_[server].process.value();
  if (process.standby && process.standby->election()) {
    become_leader(server);
  }
  if (process.leader && process.leader->is_deposed()) {
    note("deposed leaders", servers_[server].name);
    crash(server, 1ms);
    return;
  }
  if (process.leader) {
    work_on_tasks(server, actions);
  }
  for (replication::Action& action : actions) {
    std::visit([&](auto& held) { carry_out(server, std::move(held)); }, action);
  }
}

void Simulation::become_leader(size_t server) {
  Server& own = servers_[server];
  Process& process = own.process.value();
  process.term = process.standby->election()->record.term;
  note("elections", fmt::format("{} in term {}", own.name, value_of(process.term)));
  history_.on_elected(process.term, own.disk);
  process.leader.emplace(own.name, std::move(*process.standby->election()), bounds_);
  process.standby.reset();
  process.leader->set_peers(peers_of(server));
  process.leader->set_least_copies(least_copies_);
  process.tasks.push_back({Change{Change::Kind::start}, [&process] { process.is_serving = true; }});
}

void Simulation::propose_tasks(size_t server, Actions& actions) {
  Server& own = servers_[server];
  Process& process = own.process.value();
  Leader& leader = process.leader.value();
  for (size_t number = 0; number < std::min<size_t>(process.tasks.size(), 2); ++number) {
    Task& task = process.tasks[number];
    std::optional<Change>& change = task.change;
    const std::optional<Change>& first = process.tasks.front().change;
    const bool repeats_first = number > 0 && change && first && change->value == first->value;
    if (task.ticket) {
      continue;
    }
    if (!leader.takes_commits() || repeats_first) {
      return;
    }
    // A receipt makes a repeated request change nothing.
    if (change && change->kind == Change::Kind::submit && own.disk.job_of(change->value)) {
      change.reset();
    } else if (change) {
      change->term = static_cast<uint32_t>(value_of(process.term));
    }
    task.ticket = change ? leader.propose(change->to_bytes(random_.between(0, 150)), actions)
                         : leader.ask_for_confirmation(actions);
    task.latest_at_ticket = history_.latest_term();
  }
}

void Simulation::work_on_tasks(size_t server, Actions& actions) {
  Process& process = servers_[server].process.value();
  for (propose_tasks(server, actions); !process.tasks.empty() && !process.is_writing;
       propose_tasks(server, actions)) {
    const Task task = process.tasks.front();
    if (!task.ticket || !process.leader.value().is_due(*task.ticket)) {
      return;
    }
    History::on_confirmed(process.term, task.latest_at_ticket);
    if (!task.change) {
      process.tasks.pop_front();
      task.then();
      continue;
    }
    process.is_writing = true;
    on_process(server, servers_[server].sync_time, [this, server, task](Process& writer) {
      Disk& disk = servers_[server].disk;
      disk.changes.push_back(*task.change);
      disk.copy.value().position = writer.leader->position_of(*task.ticket);
      history_.on_written(disk);
      history_.on_read(disk);
      writer.leader->on_written();
      writer.is_writing = false;
      writer.tasks.pop_front();
      task.then();
      advance(server, {});
    });
  }
}

void Simulation::carry_out(size_t server, Send order) {
  const auto to = static_cast<size_t>(order.to.front() - 'a');
  const std::optional<Duration> delay = travel(server, to);
  if (!delay) {
    return;
  }
  // A message may reach a later process than the one that it was meant for.
  after(*delay, [this, to, message = std::move(order.message)]() mutable {
    std::function<void(Process&)> deliver =
        [this, to, message = std::move(message)](Process& process) mutable {
          Actions actions;
          if (const auto* report = std::get_if<StandbyReport>(&message);
              report != nullptr && process.leader) {
            process.leader->on(*report, actions);
          } else if (const auto* ping = std::get_if<Ping>(&message);
                     ping != nullptr && process.standby) {
            process.standby->on(*ping, actions);
          } else if (auto* piece = std::get_if<CommitPiece>(&message);
                     piece != nullptr && process.standby) {
            process.standby->on(std::move(*piece), actions);
          }
          advance(to, std::move(actions));
        };
    run_on_process(to, servers_[to].run, deliver);
  });
}

void Simulation::carry_out(size_t server, WriteBatches write) {
  const bool answers_early = bug_ == PlantedBug::answer_before_standby_sync &&
                             write.batches.size() == 1 && !write.batches.front()->empty();
  const Duration sync_time = servers_[server].sync_time;
  const auto sync = [this, server, write = std::move(write)](Process& /*process*/) {
    Disk& disk = servers_[server].disk;
    for (const std::shared_ptr<const std::string>& batch : write.batches) {
      if (!batch->empty()) {
        disk.changes.push_back(Change::from_bytes(*batch));
      }
    }
    disk.copy.value().position = write.position;
    history_.on_written(disk);
  };
  // A crash can come between the two.
  on_process(server, sync_time, sync);
  on_process(server, answers_early ? 0ms : sync_time + 1ms, [this, server](Process& process) {
    Actions actions;
    process.standby->on_written(actions);
    advance(server, std::move(actions));
  });
}

void Simulation::carry_out(size_t server, const FetchCopy& fetch) {
  const auto from = static_cast<size_t>(fetch.from.front() - 'a');
  servers_[server].process->is_copying = true;
  const bool reaches = servers_[from].process && travel(server, from) && travel(from, server);
  const Duration length(has_faults_ ? random_.between(1, 600) : 50);
  on_process(server, length,
             [this, server, copy = reaches ? servers_[from].disk : Disk{}](Process& process) {
               Disk& disk = servers_[server].disk;
               if (copy.copy) {
                 note("copies of the store", servers_[server].name);
                 disk = copy;
                 disk.copy->id = {0, ++copies_made_};
               }
               process.is_copying = false;
               Actions actions;
               process.standby->on_copied(copy.copy ? disk.copy : std::nullopt, actions);
               advance(server, std::move(actions));
             });
}

RecordReply Simulation::ask_etcd(size_t server, RecordRequest request) {
  std::optional<LeaderRecord> shown = record_;
  if (const auto& copy = servers_[server].disk.copy; bug_ == PlantedBug::stale_promotion && shown &&
                                                     copy && servers_[server].process &&
                                                     servers_[server].process->standby) {
    shown->in_step.push_back(copy->id);
  }
  if (!request.replacement || request.expected != shown) {
    return {shown};
  }
  record_ = std::move(request.replacement);
  return {record_, true};
}

void Simulation::carry_out(size_t server, RecordRequest request) {
  constexpr Duration kPatience = 400ms;
  const std::optional<Duration> there = travel(server, kEtcd);
  const std::optional<Duration> back =
      has_faults_ && random_.one_in(8) ? std::nullopt : travel(kEtcd, server);
  const auto reply = std::make_shared<Result<RecordReply>>(tl::unexpect, Error{});
  const bool is_in_time = there && back && *there + *back < kPatience;
  if (there) {
    ++servers_[server].requests_to_etcd;
    after(*there, [this, server, request = std::move(request), reply, is_in_time] {
      --servers_[server].requests_to_etcd;
      const RecordReply answer = ask_etcd(server, request);
      if (is_in_time) {
        *reply = answer;
      } else if (answer.is_replaced) {
        note("replacements of the record whose reply is lost", servers_[server].name);
      }
    });
  }
  on_process(server, is_in_time ? *there + *back : kPatience,
             [this, server, reply](Process& process) {
               Actions actions;
               process.leader ? process.leader->on_record(*reply, actions)
                              : process.standby->on_record(*reply, actions);
               advance(server, std::move(actions));
             });
}

}  // namespace drover::test::failover
