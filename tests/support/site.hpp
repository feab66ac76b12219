#pragma once

#include <map>
#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {

/// Skips the test on a machine that cannot run a Site.
#define NEEDS_SITE()                                                              \
  if (!Site::is_possible()) {                                                     \
    skip("hosts in namespaces need root, unshare, nsenter, setpriv, ip and nft"); \
    return;                                                                       \
  }

/// A shared cluster of real daemons. Each host has namespaces of its own, on a private network with
/// no name service.
///
/// "head" runs the server as the account drover, and is an admin host. "login" is a login host. The
/// accounts are ann (in the group physics), bob, olga (an operator) and mia (a manager), and they
/// exist only inside the site. Commands start in the sandbox's working folder, which is the only
/// folder that the hosts share.
class Site : public Sandbox {
 public:
  static bool is_possible();

  /// `configuration` goes into drover.toml. The nodes are named n1, n2 and so on. Each has 4 cores
  /// and 8G, and `settings` in its host.toml. Hosts run the programs in the folder `programs`, or
  /// else those beside the running test.
  explicit Site(size_t nodes, const std::string& configuration = "",
                const std::string& settings = "", const os::Path& programs = {});
  ~Site();

  /// Starts a host with nothing of Drover on it, or starts one again after power_off().
  void boot(const std::string& host);
  void power_off(const std::string& host);
  void add_node(const std::string& host, const std::string& settings = "");
  /// These drop all of a host's packets, and stop doing so.
  void cut_off(const std::string& host) const;
  void reconnect(const std::string& host) const;

  /// The command line that runs `command` there, for sh().
  [[nodiscard]] std::string at(const std::string& host, const std::string& user,
                               const std::string& command) const;
  // These must succeed, and return their trimmed output.
  // NOLINTBEGIN(*-nodiscard)
  std::string as_root(const std::string& host, const std::string& command) const {
    return ok(at(host, "root", command));
  }
  std::string as_ann(const std::string& command) const { return ok(at("login", "ann", command)); }
  std::string as_manager(const std::string& command) const {
    return ok(at("head", "mia", command));
  }
  // NOLINTEND(*-nodiscard)

  // These ask as ann on the login host, since a site has no personal cluster.
  // NOLINTBEGIN(*-shadowing-base-method)
  [[nodiscard]] Fields job(const std::string& id) const;
  [[nodiscard]] Fields ended(const std::string& id) const;
  [[nodiscard]] bool reaches(const std::string& id, const std::string& state) const;
  // NOLINTEND(*-shadowing-base-method)
  [[nodiscard]] Fields node(const std::string& name) const;
  [[nodiscard]] bool node_reaches(const std::string& name, const std::string& state) const;
  [[nodiscard]] bool appears(const std::string& file) const;

  void kill(const std::string& host, const std::string& daemon) const;
  /// One of a host's own files, as seen from outside it.
  [[nodiscard]] os::Path file_on(const std::string& host, const std::string& path) const;
  /// A descriptor with which setns() puts a thread on the host's network.
  [[nodiscard]] os::Fd network_of(const std::string& host) const;
  [[nodiscard]] std::string address_of(const std::string& host) const;
  [[nodiscard]] bool has_cgroups() const { return !cgroup_.empty(); }

 private:
  struct Host {
    pid_t holder = 0;
    pid_t init = 0;
    size_t number = 0;
  };

  void prepare_files(const std::string& host) const;
  [[nodiscard]] os::Path root() const { return work().parent_path(); }

  os::Path programs_;
  os::Path cgroup_;
  pid_t switch_ = 0;
  size_t boots_ = 0;
  std::map<std::string, Host> hosts_;
};

}  // namespace drover::test
