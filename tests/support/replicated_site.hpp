#pragma once

#include <array>
#include <string>
#include <vector>

#include "tests/support/site.hpp"

namespace drover::test {

#define NEEDS_ETCD()                                        \
  NEEDS_SITE();                                             \
  if (Sandbox().sh("type etcd curl openssl").status != 0) { \
    skip("standbys need etcd, curl and openssl");           \
    return;                                                 \
  }

/// A Site with the servers head, head2 and head3, which are all in step. Each also has a member of
/// a real etcd, which drover-etcd-setup has made.
class ReplicatedSite : public Site {
 public:
  static constexpr std::array kServers = {"head", "head2", "head3"};

  /// Unless it `starts_replicated`, it has one server until add_standbys() is called.
  explicit ReplicatedSite(size_t nodes, const std::string& configuration = "",
                          bool starts_replicated = true);
  ~ReplicatedSite();

  void add_standbys();

  /// Runs drover-etcd-setup, with stand-ins for ssh and systemctl.
  [[nodiscard]] Ran set_up_etcd(const std::string& arguments) const;
  void start_etcd(const std::string& host) const;
  void kill_etcd(const std::string& host) const;
  [[nodiscard]] std::string etcd_leader() const;

  /// Each server's state, by its name, as the login host hears it.
  [[nodiscard]] Fields states() const;
  [[nodiscard]] std::string leader() const;
  [[nodiscard]] std::string any_standby() const;
  [[nodiscard]] bool all_get_in_step() const;
  void start_server(const std::string& host) const;
  void signal_server(const std::string& host, const std::string& signal) const;

  /// Has a host drop the packets that come from these others, until heal().
  void deafen(const std::string& host, const std::vector<std::string>& others) const;
  void heal(const std::string& host) const;
};

}  // namespace drover::test
