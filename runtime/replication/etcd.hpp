#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/cluster_folder.hpp"
#include "runtime/replication/messages.hpp"

namespace drover::replication {

/// How the servers reach etcd. It is kept in the host's folder, as `keys/etcd`.
struct EtcdSettings {
  std::vector<std::string> endpoints;  ///< Each is like https://10.0.0.1:2379.
  std::string key;                     ///< Under which the record is kept.
  /// These are PEM texts, and each may be empty.
  std::string authority;
  std::string certificate;
  std::string private_key;
  DROVER_FIELDS(endpoints, key, authority, certificate, private_key)
  bool operator==(const EtcdSettings&) const = default;
};

Result<EtcdSettings> load_etcd_settings(const ClusterFolder& folder);
Result<> save_etcd_settings(const ClusterFolder& folder, const EtcdSettings& settings);

/// Reads and replaces the record, through etcd's JSON gateway. Each call blocks, and tries one
/// endpoint. After a failure, the next call tries another and waits longer.
class Etcd {
 public:
  /// An endpoint on `own_address` is tried first, since it cannot die with another server's host.
  explicit Etcd(EtcdSettings settings, const std::string& own_address = "");

  /// After an error, a replacement may still have taken effect, or may yet.
  Result<RecordReply> send(const RecordRequest& request);
  /// Like send(), but goes on to the other endpoints until one answers.
  Result<RecordReply> send_to_any(const RecordRequest& request);
  Result<> erase_record();

 private:
  Result<std::string> post(std::string_view path, const std::string& body);

  EtcdSettings settings_;
  std::shared_ptr<void> curl_;  ///< It keeps its connections open between calls.
  size_t endpoint_ = 0;
  Duration patience_;
};

}  // namespace drover::replication
