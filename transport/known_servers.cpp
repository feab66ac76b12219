#include "transport/known_servers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/model/common/servers.hpp"

namespace drover {
namespace {

/// The file is padded to this size, so that one write replaces all of it.
constexpr size_t kServersFileSize = 2048;

void keep_valid(std::vector<std::string>& addresses) {
  std::erase_if(addresses, [](const std::string& address) { return !validate_address(address); });
  addresses.resize(std::min(addresses.size(), kMostServers));
}

}  // namespace

KnownServers::KnownServers(const ClusterFolder& folder, const HostSettings& host, Port port)
    : first_(host.server), port_(port) {
  if (!first_) {
    if constexpr (!os::kIsWindows) {  // Windows has no personal cluster.
      local_endpoint_ = folder.server_endpoint(port);
    }
    return;
  }
  const std::string text = os::read_file(folder.known_servers(), {kServersFileSize}).value_or("");
  for (const std::string_view address : words_of(text)) {
    learnt_.emplace_back(address);
  }
  keep_valid(learnt_);
  file_ = std::make_shared<os::Fd>(os::try_open(folder.known_servers(), O_WRONLY | O_CREAT));
  keys_file_ =
      std::make_shared<os::Fd>(os::try_open(learnt_keys_file(folder, port), O_WRONLY | O_CREAT));
}

void KnownServers::remember(const ConnectionKeys& keys) {
  // The text always has the same length.
  if (keys_file_ && ::lseek(keys_file_->get(), 0, SEEK_SET) == 0 &&
      os::write_all(keys_file_->get(), "the server's keys", learnt_keys_text(keys))) {
    os::sync(*keys_file_);
  }
}

std::vector<std::string> KnownServers::endpoints() const {
  if (!first_) {
    return {local_endpoint_};
  }
  std::vector all = {first_->endpoint(port_)};
  for (const std::string& address : learnt_) {
    if (address != first_->host) {
      all.push_back(ServerAddress{address, first_->port}.endpoint(port_));
    }
  }
  return all;
}

std::string KnownServers::description() const { return join(endpoints(), " or "); }

bool KnownServers::learn(std::vector<std::string> addresses) {
  keep_valid(addresses);
  if (addresses == learnt_) {
    return false;
  }
  learnt_ = std::move(addresses);
  // If this fails, the host still knows them for as long as it runs.
  if (file_ && ::lseek(file_->get(), 0, SEEK_SET) == 0 &&
      os::write_all(file_->get(), "the list of servers",
                    fmt::format("{:{}}\n", join(learnt_, " "), kServersFileSize - 1))) {
    os::sync(*file_);
  }
  return true;
}

}  // namespace drover
