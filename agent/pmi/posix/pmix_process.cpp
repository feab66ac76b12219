#include "agent/pmi/posix/pmix_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pmix_version.h>
#include <sys/socket.h>

#include <utility>

#include "agent/pmi/posix/sockets.hpp"
#include "core/protocol/codec/wire.hpp"
#include "os/host.hpp"
#include "os/network.hpp"
#include "os/process.hpp"

namespace drover::pmi {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr Duration kCleanUpWait = std::chrono::seconds(5);

}  // namespace

Result<PmixProcess> PmixProcess::listen(const PmiLayout& layout) {
  DROVER_TRY(os::Fd listener, os::listen_tcp(kLoopback, 0));
  ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  return PmixProcess(layout, std::move(listener));
}

PmixProcess::PmixProcess(const PmiLayout& layout, os::Fd listener)
    : name_(layout.name),
      node_(layout.nodes.at(layout.node)),
      address_(fmt::format("{}.{};tcp4://{}:{}", kPmixServerName, layout.node, kLoopback,
                           os::port_of(listener))),
      listener_(std::move(listener)),
      output_(framed(encode(layout))) {}

PmixProcess::~PmixProcess() {
  if (!link_) {
    return;
  }
  ::shutdown(link_.get(), SHUT_WR);
  const os::SteadyTime deadline = os::steady_now() + kCleanUpWait;
  pollfd item{link_.get(), POLLIN, 0};
  while (::poll(&item, 1, os::poll_timeout_ms(deadline)) > 0 && receive_some(link_)) {
  }
}

/// These are what PMIx_server_setup_fork() would give, if the server were running already.
void PmixProcess::add_variables(uint32_t task,
                                std::map<std::string, std::string>& variables) const {
  for (const char* version : {"2", "21", "3", "4", "41"}) {
    variables[std::string("PMIX_SERVER_URI") + version] = address_;
  }
  variables["PMIX_NAMESPACE"] = name_;
  variables["PMIX_RANK"] = std::to_string(task);
  variables["PMIX_HOSTNAME"] = node_;
  variables["PMIX_SECURITY_MODE"] = "native";
  variables["PMIX_BFROP_BUFFER_TYPE"] = "PMIX_BFROP_BUFFER_NON_DESC";
  // This is the one store that all versions of libpmix have in common.
  variables["PMIX_GDS_MODULE"] = "hash";
  variables["PMIX_VERSION"] =
      fmt::format("{}.{}.{}", PMIX_VERSION_MAJOR, PMIX_VERSION_MINOR, PMIX_VERSION_RELEASE);
}

void PmixProcess::add_descriptors(std::vector<pollfd>& descriptors) const {
  if (listener_) {
    descriptors.push_back({listener_.get(), POLLIN, 0});
  } else if (link_) {
    descriptors.push_back(
        {link_.get(), static_cast<short>(output_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
  }
}

void PmixProcess::send(const Message& message) { output_ += framed(encode(message)); }

Result<std::vector<Message>> PmixProcess::advance() {
  std::vector<Message> messages;
  if (const os::Fd connection = listener_ ? accept_from_own_user(listener_) : os::Fd()) {
    DROVER_CHECK(start(connection));
  }
  if (!link_) {
    return messages;
  }
  send_some(link_, output_);
  std::optional<std::string> bytes;
  while ((bytes = receive_some(link_)) && !bytes->empty()) {
    frames_.feed(*bytes);
  }
  while (true) {
    DROVER_TRY(const auto frame, frames_.next());
    if (!frame) {
      break;
    }
    DROVER_TRY(messages.emplace_back(), decode<Message>(*frame));
  }
  if (!bytes && messages.empty()) {
    link_ = {};
    return fail(Fault::system, "drover-pmix has died; check that libpmix is installed on the node");
  }
  return messages;
}

Result<> PmixProcess::start(const os::Fd& first_connection) {
  const os::Fd listener = std::move(listener_);
  DROVER_TRY(auto ends, socket_pair());
  // The job's own variables could choose another libpmix, or other settings for it.
  std::vector<std::string> environment = {"PMIX_MCA_gds=hash", "HWLOC_PLUGINS_PATH=",
                                          "TMPDIR=" + os::variable("TMPDIR").value_or("/tmp")};
  DROVER_CHECK(os::spawn(
      {.arguments = {os::sibling_program("drover-pmix")},
       .descriptors = {-1, -1, -1, ends.second.get(), listener.get(), first_connection.get()},
       .environment = std::move(environment)}));
  link_ = std::move(ends.first);
  return {};
}

}  // namespace drover::pmi
