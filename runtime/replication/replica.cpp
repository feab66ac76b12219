#include "runtime/replication/replica.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/base/text.hpp"
#include "runtime/replication/shared_files.hpp"
#include "transport/crypto.hpp"

namespace drover::replication {
namespace {

os::Fd make_event() { return os::Fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)); }

std::string describe(const ServersView& view) {
  std::vector<std::string> states;
  states.reserve(view.servers.size());
  for (const ServerView& server : view.servers) {
    states.push_back(fmt::format("{} {}", server.name, to_string(server.state)));
  }
  return "servers: " + join(states, ", ");
}

}  // namespace

Replica::Replica(ClusterFolder folder, std::string name, ServerAddress own, KeyPair server_key,
                 int stop)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      own_(std::move(own)),
      server_key_(std::move(server_key)),
      stop_(stop),
      wake_event_(make_event()),
      ended_event_(make_event()),
      elected_event_(make_event()),
      copy_(folder_),
      network_(own_, server_key_),
      source_(folder_, copy_, server_key_),
      disk_worker_([this](const std::exception& error) { fail_with(error); }),
      etcd_worker_([this](const std::exception& error) { fail_with(error); }) {}

Replica::~Replica() {
  resign(std::nullopt);
  thread_ = {};
  disk_worker_.finish();
  etcd_worker_.finish();
}

Result<> Replica::start() {
  tell("this server starts as a standby", false);
  DROVER_CHECK(copy_.open());
  DROVER_CHECK(network_.listen());
  DROVER_CHECK(source_.listen(own_));
  standby_.emplace(name_, copy_.state(), random_bits());
  DROVER_CHECK(read_shared_files());
  source_thread_ = std::jthread([this] { source_.run(ended()); });
  thread_ = std::jthread([this] { run(); });
  return {};
}

void Replica::end(std::optional<Error> failure) {
  if (!has_ended_.exchange(true)) {
    failure_ = std::move(failure);
    ::eventfd_write(ended_event_.get(), 1);
    changed_.notify_all();
  }
}

void Replica::resign(std::optional<Error> failure) {
  const std::scoped_lock lock(mutex_);
  end(std::move(failure));
}

std::optional<Error> Replica::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void Replica::wake() const { ::eventfd_write(wake_event_.get(), 1); }

void Replica::run() try {
  std::array items = {readable(stop_), readable(ended()), readable(wake_event_.get())};
  for (os::SteadyTime next_tick = os::steady_now(); !has_ended_;) {
    std::vector<PeerNetwork::Event> events = network_.receive(items, next_tick);
    if (eventfd_t count = 0; is_ready(items[2])) {
      ::eventfd_read(wake_event_.get(), &count);
    }
    std::unique_lock lock(mutex_);
    if (is_ready(items[0])) {
      end(std::nullopt);
      return;
    }
    if (const Result<> read = change_role(); !read) {
      end(read.error());
      return;
    }
    for (PeerNetwork::Event& event : events) {
      dispatch(std::move(event));
    }
    if (os::steady_now() >= next_tick) {
      next_tick = os::steady_now() + kTickLength;
      tick();
    }
    if (os::steady_now() >= restart_at_) {
      end(key_changed());
    }
    if (leader_ && leader_->is_deposed()) {
      end(Error{Fault::conflict, "another server has become the leader"});
    }
    Actions actions = std::exchange(actions_, {});
    lock.unlock();
    changed_.notify_all();
    for (Action& action : actions) {
      std::visit([this](auto& held) { carry_out(std::move(held)); }, action);
    }
  }
} catch (const std::exception& error) {
  fail_with(error);
}

Result<> Replica::change_role() {
  if (standby_ && standby_->election()) {
    Election election = std::move(*standby_->election());
    standby_.reset();
    // A server that was the last leader too goes by its own files, as a single server does when it
    // restarts.
    DROVER_CHECK(election.follows_another ? restore_files(folder_, store().latest()) : Result<>{});
    spdlog::info("this server is the leader, in term {}", value_of(election.record.term));
    leader_.emplace(name_, std::move(election));
    have_files_changed_ = true;
    ::eventfd_write(elected_event_.get(), 1);
  }
  return have_files_changed_.exchange(false) ? read_shared_files() : Result<>{};
}

Result<> Replica::read_shared_files() {
  if (load_server_key(folder_).value_or(server_key_).public_key != server_key_.public_key) {
    // The commits of the rotation have to be confirmed first.
    restart_at_ = std::min(restart_at_, os::steady_now() + (3 * kTickLength));
  }
  DROVER_TRY(const KeyList keys, load_key_list(folder_));
  addresses_.clear();
  for (const HostKeys& host : keys.hosts) {
    if (!host.server_address.empty()) {
      addresses_[host.name] = host.server_address;
    }
  }
  std::map<std::string, std::string> others = addresses_;
  if (others.erase(name_) == 0) {
    is_removed_ = true;
    return fail(Fault::forbidden, "{} has been removed from the cluster's servers", name_);
  }
  network_.set_peers(others);
  const auto names = others | std::views::keys;
  std::vector<std::string> peers(names.begin(), names.end());
  leader_ ? leader_->set_peers(std::move(peers)) : standby_->set_peers(std::move(peers));

  DROVER_TRY(EtcdSettings settings, load_etcd_settings(folder_));
  if (std::exchange(etcd_settings_, settings) != settings) {
    etcd_ = std::make_shared<Etcd>(std::move(settings), addresses_.at(name_));
  }
  return {};
}

void Replica::dispatch(PeerNetwork::Event event) {
  auto* message = std::get_if<PeerMessage>(&event);
  if (message == nullptr) {
    if (standby_) {
      standby_->on_disconnected(std::get<PeerNetwork::Disconnected>(event).peer);
    }
    return;
  }
  std::visit(Overloaded{[&](StandbyReport& report) {
                          if (leader_) {
                            leader_->on(report, actions_);
                          }
                        },
                        [&](auto& order) {
                          if (standby_) {
                            standby_->on(std::move(order), actions_);
                          }
                        }},
             *message);
}

void Replica::tick() {
  constexpr Ticks kBeforeReconnecting = 30;
  leader_ ? leader_->tick(actions_) : standby_->tick(actions_);
  const std::string followed = leader_ ? name_ : standby_->leader();
  ticks_without_leader_ = followed.empty() ? ticks_without_leader_ + 1 : 0;
  if (!followed.empty()) {
    tell(leader_ ? describe(leader_->view()) : "this server is a standby of " + followed, false);
  } else if (ticks_without_leader_ % kBeforeReconnecting == 0) {
    const std::vector<std::string> unreachable = network_.unreachable();
    tell(fmt::format("this server hears no leader{}, and cannot lead: {}",
                     unreachable.empty() ? "" : ", cannot connect to " + join(unreachable, " or "),
                     standby_->why_not_leader()),
         true);
    network_.reconnect();
  }
}

void Replica::tell(const std::string& state, bool is_problem) {
  if (std::exchange(logged_, state) == state) {
    return;
  }
  spdlog::log(is_problem ? spdlog::level::warn : spdlog::level::info, "{}", state);
  std::error_code ignored;
  std::filesystem::remove(folder_.standby_problem(), ignored);
  std::ignore = is_problem ? os::replace_file(folder_.standby_problem(), state) : Result<>{};
}

void Replica::carry_out(WriteBatches write) {
  disk_worker_.finish();
  disk_worker_.start([this, write = std::move(write)] {
    const Result<bool> had_files = copy_.write(write);
    const std::scoped_lock lock(mutex_);
    if (had_files) {
      have_files_changed_ = have_files_changed_ || *had_files;
      standby_->on_written(actions_);
    } else {
      end(had_files.error());
    }
    wake();
  });
}

void Replica::carry_out(const FetchCopy& fetch) {
  const auto address = addresses_.find(fetch.from);
  const auto on_progress = [this](uint32_t percent) {
    const std::scoped_lock lock(mutex_);
    standby_->on_copy_progress(percent);
    return !has_ended_;
  };
  const FetchOrder order{{address == addresses_.end() ? own_.host : address->second, own_.port},
                         server_key_,
                         copy_.incoming(),
                         folder_,
                         on_progress};
  disk_worker_.finish();
  disk_worker_.start([this, order] {
    spdlog::info("copying the store from {}", order.server.host);
    std::filesystem::create_directories(folder_.store());
    const Result<> fetched = fetch_store(order);
    const Result<> installed = fetched ? copy_.install() : Result<>{};
    std::filesystem::remove_all(order.to);
    const std::scoped_lock lock(mutex_);
    if (!installed) {
      end(installed.error());
    } else if (!fetched) {
      spdlog::error("{}; trying again", fetched.error().message);
    }
    standby_->on_copied(fetched ? copy_.state() : std::nullopt, actions_);
    have_files_changed_ = true;
    wake();
  });
}

void Replica::carry_out(const RecordRequest& request) {
  etcd_worker_.finish();
  etcd_worker_.start([this, request, etcd = etcd_] {
    const Result<RecordReply> reply = etcd->send(request);
    if (std::exchange(was_etcd_there_, reply.has_value()) != reply.has_value()) {
      reply ? spdlog::info("etcd answers again") : spdlog::warn("{}", reply.error().message);
    }
    const std::scoped_lock lock(mutex_);
    leader_ ? leader_->on_record(reply, actions_) : standby_->on_record(reply, actions_);
    wake();
  });
}

tl::unexpected<Error> Replica::refusal() const {
  // A client that gets this repeats its request, which then goes to the next leader.
  return fail(Fault::busy, "{}", failure_ ? failure_->message : "the server is stopping");
}

Replicator::Completion Replica::begin_commit(Batch batch) {
  const bool is_empty = batch.empty();
  std::string bytes = is_empty ? "" : to_bytes(batch);
  std::unique_lock lock(mutex_);
  Leader& leader = leader_.value();
  changed_.wait(lock, [&] { return has_ended_ || leader.takes_commits(); });
  if (has_ended_) {
    return [refused = refusal()] { return Result<>(refused); };
  }
  const Leader::Ticket ticket =
      is_empty ? leader.ask_for_confirmation(actions_) : leader.propose(std::move(bytes), actions_);
  if (!actions_.empty()) {
    wake();
  }
  return [this, ticket, held = std::make_shared<Batch>(std::move(batch))] {
    return complete(*held, ticket);
  };
}

Result<> Replica::complete(Batch& batch, Leader::Ticket ticket) {
  std::unique_lock lock(mutex_);
  Leader& leader = leader_.value();
  changed_.wait(lock, [&] { return has_ended_ || leader.is_due(ticket); });
  if (has_ended_ || batch.empty()) {
    return has_ended_ ? refusal() : Result<>{};
  }
  // The own store is written last, so that no reader ever sees what a new leader might lack.
  const Position position = leader.position_of(ticket);
  lock.unlock();
  const Result<> written = copy_.commit(batch, position);
  lock.lock();
  written ? leader.on_written() : end(written.error());
  changed_.notify_all();
  return written;
}

Result<> Replica::share(std::initializer_list<std::string_view> files, Batch batch) {
  for (const std::string_view name : files) {
    DROVER_CHECK(add_file(batch, folder_, name));
  }
  DROVER_CHECK(begin_commit(std::move(batch))());
  if (std::ranges::any_of(files, [](std::string_view name) { return name != kScribeFile; })) {
    have_files_changed_ = true;
    wake();
  }
  return {};
}

void Replica::set_least_copies(size_t copies) {
  const std::scoped_lock lock(mutex_);
  leader_.value().set_least_copies(copies);
  changed_.notify_all();
}

bool Replica::is_stalled() const {
  const std::scoped_lock lock(mutex_);
  return leader_.value().is_stalled();
}

Result<std::unique_lock<std::timed_mutex>> Replica::begin_sending() {
  std::unique_lock sending(sending_mutex_);
  DROVER_CHECK(begin_commit({})());
  return sending;
}

Result<> Replica::hand_over(const std::string& successor) {
  constexpr Duration kLongestSending = std::chrono::seconds(5);
  const std::unique_lock sending(sending_mutex_, kLongestSending);
  const std::scoped_lock lock(mutex_);
  wake();
  return successor == name_ ? Result<>{} : leader_.value().hand_over(successor, actions_);
}

ServersView Replica::view() const {
  const std::scoped_lock lock(mutex_);
  ServersView view = leader_.value().view();
  for (ServerView& server : view.servers) {
    server.address = addresses_.at(server.name);
  }
  return view;
}

}  // namespace drover::replication
