#include "runtime/replication/store_transfer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <variant>

#include "core/protocol/codec/wire_impl.hpp"
#include "os/append_once.hpp"
#include "runtime/replication/shared_files.hpp"
#include "transport/uplink.hpp"

namespace drover::replication {
namespace {
namespace transfer {

using namespace std::chrono_literals;

constexpr Bytes kChunk = mebibytes(4);
constexpr Duration kToConnect = 3s;
/// Making the checkpoint takes the longest.
constexpr Duration kToBegin = 60s;
constexpr Duration kToRead = 10s;
constexpr Duration kLongestIdle = 60s;

struct Begin {};
struct End {};
struct Read {
  uint32_t file = 0;  ///< The logs are numbered after the store's files.
  uint64_t offset = 0;
  DROVER_FIELDS(file, offset)
};
using Request = std::variant<Begin, Read, End>;

struct File {
  std::string name;
  uint64_t size = 0;
  DROVER_FIELDS(name, size)
};
struct Listing {
  std::vector<File> store_files;
  std::string log_folder;
  std::vector<File> logs;
  DROVER_FIELDS(store_files, log_folder, logs)
};
using Reply = std::variant<Error, Listing, std::string>;

/// The client's side of one transfer.
class Fetch {
 public:
  explicit Fetch(const FetchOrder& order)
      : order_(&order),
        source_(context_, order.server.transfers().endpoint(Port::door),
                {order.server_key, order.server_key.public_key}) {}

  Result<> connect() {
    return wait(kToConnect, [&] { return source_.next_change() == Uplink::Change::connected; });
  }

  Result<> run() {
    DROVER_CHECK(connect());
    DROVER_TRY(Listing listing, ask<Listing>(Begin{}, kToBegin));
    listing.logs.resize(order_->own_folder ? listing.logs.size() : 0);
    for (const std::vector<File>* files : {&listing.store_files, &listing.logs}) {
      for (const File& file : *files) {
        if (!os::is_entry_name(file.name)) {
          return fail(Fault::malformed, "the server has offered a file with a bad name");
        }
        total_ += file.size;
      }
    }
    DROVER_CHECK(os::make_private_folder(order_->to));
    uint32_t number = 0;
    for (const File& file : listing.store_files) {
      DROVER_CHECK(fetch_store_file(number++, file));
    }
    for (const File& log : listing.logs) {
      DROVER_CHECK(
          fetch_log(number++, log, order_->own_folder->path() / listing.log_folder / log.name));
    }
    DROVER_CHECK(ask<std::string>(End{}, kToRead));
    return os::sync_folder(order_->to);
  }

 private:
  Result<> wait(Duration patience, const std::function<bool()>& is_done) {
    auto items = source_.poll_items();
    for (const os::SteadyTime deadline = os::steady_now() + patience; !is_done();) {
      if (os::steady_now() > deadline || !order_->on_progress(percent())) {
        return fail(Fault::unreachable, "the server at {} does not answer on TCP port {}",
                    order_->server.host, order_->server.transfers().port);
      }
      wait_for(items, os::steady_now() + kTickLength);
    }
    return {};
  }

  [[nodiscard]] uint32_t percent() const {
    return static_cast<uint32_t>(100 * done_ / std::max<uint64_t>(total_, 1));
  }

  template <class Expected>
  Result<Expected> ask(const Request& request, Duration patience) {
    source_.send(encode(request));
    std::optional<zmq::message_t> bytes;
    DROVER_CHECK(wait(patience, [&] {
      bytes = source_.receive();
      return bytes || source_.next_change();
    }));
    if (!bytes) {
      return fail(Fault::unreachable, "the connection to {} has broken", order_->server.host);
    }
    DROVER_TRY(Reply reply, decode<Reply>(bytes->to_string_view()));
    if (auto* error = std::get_if<Error>(&reply)) {
      return tl::unexpected(std::move(*error));
    }
    return std::get<Expected>(std::move(reply));
  }

  Result<> fetch_store_file(uint32_t number, const File& file) {
    const os::Path path = order_->to / file.name;
    DROVER_TRY(const os::Fd copy, os::open(path, O_WRONLY | O_CREAT | O_EXCL));
    for (uint64_t offset = 0; offset < file.size; offset += kChunk.count) {
      DROVER_TRY(const std::string chunk, ask<std::string>(Read{number, offset}, kToRead));
      DROVER_CHECK(os::write_all(copy.get(), path.native(), chunk));
      done_ += chunk.size();
    }
    return os::sync(copy) ? Result<>{} : os::failure("sync", path.native());
  }

  /// A log only ever grows, so only what this host lacks of it is fetched.
  Result<> fetch_log(uint32_t number, const File& log, const os::Path& path) {
    for (uint64_t offset = os::facts_of(path, true).value_or(os::FileFacts{}).size;
         offset < log.size; offset += kChunk.count) {
      DROVER_TRY(const std::string chunk, ask<std::string>(Read{number, offset}, kToRead));
      // What came after the listing is left out, since the commits that follow bring it.
      DROVER_CHECK(
          os::append_once(path, offset, std::string_view(chunk).substr(0, log.size - offset)));
    }
    done_ += log.size;
    return {};
  }

  const FetchOrder* order_;
  zmq::context_t context_;
  Uplink source_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace transfer
}  // namespace

Result<> fetch_store(const FetchOrder& order) { return transfer::Fetch(order).run(); }

bool is_server_running(const ServerAddress& server, const KeyPair& server_key) {
  const FetchOrder order{server, server_key};
  return transfer::Fetch(order).connect().has_value();
}

StoreSource::StoreSource(ClusterFolder folder, LocalCopy& copy, const KeyPair& server_key)
    : folder_(std::move(folder)),
      copy_(&copy),
      key_check_(context_, server_key.secret_key,
                 [own = server_key.public_key](Port /*port*/, const std::string& key) {
                   return key == own;
                 }),
      socket_(key_check_.make_listener(Port::door)) {}

Result<> StoreSource::listen(const ServerAddress& own) {
  return listen_on(socket_, own.transfers().endpoint(Port::door));
}

void StoreSource::run(int stop) {
  std::array items = {readable(stop), key_check_.poll_item(), readable(socket_)};
  while (!is_ready(items.front())) {
    key_check_.answer_pending();
    while (const std::optional<Envelope> request = receive_from(socket_)) {
      send_to(socket_, request->peer, answer(*request));
    }
    std::erase_if(transfers_, [](const auto& one) {
      return one.second.last_used + transfer::kLongestIdle < os::steady_now();
    });
    wait_for(items, transfers_.empty() ? os::SteadyTime::max()
                                       : os::steady_now() + transfer::kLongestIdle);
  }
}

std::string StoreSource::answer(const Envelope& request) try {
  using namespace transfer;
  const auto as_reply = [](std::string bytes) { return encode(transfer::Reply(std::move(bytes))); };
  const auto read = [&](const Read& wanted) -> Result<std::string> {
    Transfer& own = transfers_.at(request.peer);
    own.last_used = os::steady_now();
    const size_t first_log = own.store_files.size();
    const bool is_log = wanted.file >= first_log;
    const os::Fd log =
        is_log ? os::try_open(own.logs.at(wanted.file - first_log), O_RDONLY) : os::Fd();
    std::optional<std::string> chunk =
        os::read_at(is_log ? log : own.store_files[wanted.file], wanted.offset, kChunk.count);
    return chunk ? Result<std::string>(as_reply(std::move(*chunk)))
                 : os::failure("read", is_log ? "an accounting log" : "the store");
  };
  const auto end = [&](End /*end*/) -> Result<std::string> {
    transfers_.erase(request.peer);
    return as_reply({});
  };
  const Result<std::string> reply =
      decode<transfer::Request>(request.body.to_string_view())
          .and_then([&](const transfer::Request& held) {
            return std::visit(
                Overloaded{[&](Begin /*begin*/) { return begin(request.peer); }, read, end}, held);
          });
  return reply ? *reply : encode(transfer::Reply(reply.error()));
} catch (const std::exception& error) {
  return encode(transfer::Reply(
      Error{Fault::system, fmt::format("the store cannot be copied: {}", error.what())}));
}

Result<std::string> StoreSource::begin(const std::string& peer) {
  namespace fs = std::filesystem;
  DROVER_TRY(const auto made, copy_->checkpoint());
  const auto& [checkpoint, accounting] = made;
  Transfer own{.last_used = os::steady_now()};
  transfer::Listing listing{.log_folder = accounting.value_or("")};
  for (const fs::directory_entry& file : fs::directory_iterator(checkpoint)) {
    DROVER_TRY(os::Fd opened, os::open(file, O_RDONLY));
    listing.store_files.push_back({file.path().filename(), file.file_size()});
    own.store_files.push_back(std::move(opened));
  }
  fs::remove_all(checkpoint);
  for (const os::Path& log : accounting_logs(folder_, accounting)) {
    listing.logs.push_back({log.filename(), fs::file_size(log)});
    own.logs.push_back(log);
  }
  transfers_[peer] = std::move(own);
  return encode(transfer::Reply(std::move(listing)));
}

}  // namespace drover::replication
