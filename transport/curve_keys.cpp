#include "transport/curve_keys.hpp"

#include <zmq.h>

#include <array>
#include <sstream>
#include <vector>

namespace drover {
namespace {

constexpr size_t kKeyLength = 40;
constexpr std::string_view kServerFile = "server.key";

std::string file_for(Role role) { return fmt::format("{}.key", to_string(role)); }

using Entries = std::vector<std::pair<std::string, std::string>>;

/// Each line of a key file is a word and a key.
Result<Entries> read_entries(const os::Path& path, size_t at_least) {
  DROVER_TRY(const std::string text, os::read_file(path, mebibytes(1)));
  std::istringstream lines(text);
  Entries entries;
  for (std::string word, key; lines >> word >> key && key.size() == kKeyLength;) {
    entries.emplace_back(word, key);
  }
  if (!lines.eof() || entries.size() < at_least) {
    return fail(Fault::invalid, "{} is damaged; stop the cluster and remove {} to get new keys",
                path.string(), path.parent_path().string());
  }
  return entries;
}

}  // namespace

KeyPair make_key_pair() {
  std::array<char, kKeyLength + 1> public_key{};
  std::array<char, kKeyLength + 1> secret_key{};
  ::zmq_curve_keypair(public_key.data(), secret_key.data());
  return {public_key.data(), secret_key.data()};
}

Result<> ensure_keys(const ClusterFolder& folder) {
  if (std::filesystem::exists(folder.keys() / kServerFile)) {
    return {};
  }
  DROVER_CHECK(os::make_private_folder(folder.keys()));
  const KeyPair server = make_key_pair();
  std::string server_file = fmt::format("secret {}\n", server.secret_key);
  for (const Role role : {Role::door, Role::agent}) {
    const KeyPair own = make_key_pair();
    server_file += fmt::format("{} {}\n", to_string(role), own.public_key);
    DROVER_CHECK(os::replace_file(folder.keys() / file_for(role),
                                  fmt::format("secret {}\npublic {}\nserver {}\n", own.secret_key,
                                              own.public_key, server.public_key)));
  }
  // Written last, so that a set that was cut short is made again.
  return os::replace_file(folder.keys() / kServerFile, server_file);
}

Result<Credentials> load_credentials(const ClusterFolder& folder, Role role) {
  DROVER_TRY(const Entries entries, read_entries(folder.keys() / file_for(role), 3));
  return Credentials{{entries[1].second, entries[0].second}, entries[2].second};
}

Result<ServerKeys> load_server_keys(const ClusterFolder& folder) {
  DROVER_TRY(const Entries entries, read_entries(folder.keys() / kServerFile, 1));
  return ServerKeys{entries[0].second, {entries.begin() + 1, entries.end()}};
}

}  // namespace drover
