#include "transport/curve_keys.hpp"

#include <sodium.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "core/base/text.hpp"
#include "core/protocol/codec/wire.hpp"
#include "os/host.hpp"

namespace drover {
namespace {

constexpr size_t kKeyLength = 40;
constexpr int kWordForm = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
using KeyBytes = std::array<uint8_t, kCurveKeyBytes>;
using KeyText = std::array<char, kKeyLength + 1>;

tl::unexpected<Error> damaged(const os::Path& file) {
  return fail(Fault::invalid, "{} is damaged; restore it, or remove {} and set this host up again",
              file.string(), file.parent_path().string());
}

/// Reads one key from a file in which each line has a label and a key.
Result<std::string> read_key(const os::Path& file, std::string_view wanted) {
  DROVER_TRY(const std::string text, os::read_file(file, kibibytes(4)));
  std::istringstream lines(text);
  for (std::string word, key; lines >> word >> key;) {
    if (word == wanted && is_key(key)) {
      return key;
    }
  }
  return damaged(file);
}

}  // namespace

KeyPair make_key_pair() {
  KeyText public_key{};
  KeyText secret_key{};
  ::zmq_curve_keypair(public_key.data(), secret_key.data());
  return {public_key.data(), secret_key.data()};
}

Result<KeyPair> key_pair_of(const std::string& secret_key) {
  KeyText public_key{};
  if (!is_key(secret_key) || ::zmq_curve_public(public_key.data(), secret_key.c_str()) != 0) {
    return fail(Fault::invalid, "that is not a key");
  }
  return KeyPair{public_key.data(), secret_key};
}

KeyPair guest_proxy_keys(const std::string& server_secret, const std::string& guest_key) {
  const auto bytes_of = [](const std::string& text) {
    return reinterpret_cast<const uint8_t*>(text.data());
  };
  KeyBytes bytes{};
  ::crypto_generichash(bytes.data(), bytes.size(), bytes_of(guest_key), guest_key.size(),
                       bytes_of(server_secret), server_secret.size());
  KeyText secret{};
  return key_pair_of(::zmq_z85_encode(secret.data(), bytes.data(), bytes.size())).value();
}

bool is_key(std::string_view text) {
  const auto is_printable = [](char c) { return c > ' ' && c <= '~'; };
  KeyBytes bytes{};
  return text.size() == kKeyLength && std::ranges::all_of(text, is_printable) &&
         ::zmq_z85_decode(bytes.data(), std::string(text).c_str()) != nullptr;
}

std::string key_to_word(const std::string& key) {
  KeyBytes bytes{};
  std::array<char, 2 * kCurveKeyBytes> word{};
  ::zmq_z85_decode(bytes.data(), key.c_str());
  // The word starts with a letter, since a leading dash would make it look like an option.
  return std::string("k") +
         ::sodium_bin2base64(word.data(), word.size(), bytes.data(), bytes.size(), kWordForm);
}

Result<std::string> key_from_word(std::string_view word) {
  KeyBytes bytes{};
  size_t length = 0;
  if (!word.starts_with('k') ||
      ::sodium_base642bin(bytes.data(), bytes.size(), word.data() + 1, word.size() - 1, nullptr,
                          &length, nullptr, kWordForm) != 0 ||
      length != kCurveKeyBytes) {
    return fail(Fault::invalid, "the key is cut short or mistyped; copy all of it");
  }
  KeyText key{};
  return ::zmq_z85_encode(key.data(), bytes.data(), bytes.size());
}

os::Path connection_keys_file(const ClusterFolder& folder, Port port) {
  return folder.keys() / fmt::format("{}.key", to_string(port));
}

Result<ConnectionKeys> load_connection_keys(const os::Path& file) {
  ConnectionKeys connection_keys;
  DROVER_TRY(connection_keys.own, read_key(file, "secret").and_then(key_pair_of));
  DROVER_TRY(connection_keys.server_key, read_key(file, "server"));
  connection_keys.next_server_key = read_key(file, "next").value_or("");
  return connection_keys;
}

Result<ConnectionKeys> load_connection_keys(const ClusterFolder& folder, Port port) {
  DROVER_TRY(ConnectionKeys keys, load_connection_keys(connection_keys_file(folder, port)));
  const os::Path learnt = learnt_keys_file(folder, port);
  if (Result<std::string> next = read_key(learnt, "next")) {
    keys.server_key = read_key(learnt, "server").value_or(keys.server_key);
    keys.next_server_key = std::move(*next);
  }
  return keys;
}

os::Path learnt_keys_file(const ClusterFolder& folder, Port port) {
  return folder.keys() / fmt::format("{}.server", to_string(port));
}

std::string learnt_keys_text(const ConnectionKeys& keys) {
  return fmt::format("server {}\n", keys.server_key) +
         (keys.next_server_key.empty() ? "" : fmt::format("next {}\n", keys.next_server_key));
}

Result<> save_connection_keys(const os::Path& file, const ConnectionKeys& connection_keys) {
  DROVER_CHECK(os::make_private_folder(file.parent_path()));
  return os::replace_file(file, fmt::format("secret {}\n{}", connection_keys.own.secret_key,
                                            learnt_keys_text(connection_keys)));
}

bool has_server_key(const ClusterFolder& folder) {
  return std::filesystem::exists(server_key_file(folder));
}

Result<KeyPair> load_server_key(const ClusterFolder& folder) {
  return read_key(server_key_file(folder), "secret").and_then(key_pair_of);
}

Result<> save_server_key(const ClusterFolder& folder, const KeyPair& key) {
  return os::replace_file(server_key_file(folder), server_key_text(key));
}

Result<KeyPair> load_next_server_key(const ClusterFolder& folder) {
  return read_key(server_key_file(folder), "next").and_then(key_pair_of);
}

std::string server_key_text(const KeyPair& key) {
  return fmt::format("secret {}\nnext {}\n", key.secret_key, make_key_pair().secret_key);
}

os::Path server_key_file(const ClusterFolder& folder) { return folder.keys() / "server.key"; }

os::Path key_list_file(const ClusterFolder& folder) { return folder.keys() / "admitted"; }

Result<KeyList> load_key_list(const ClusterFolder& folder) {
  DROVER_TRY(const std::string bytes, os::read_file(key_list_file(folder), mebibytes(64)));
  Result<KeyList> keys = decode<KeyList>(bytes);
  if (keys && keys->version > KeyList{}.version) {
    return fail(Fault::unsupported, "{} is from a later release; run that release",
                key_list_file(folder).string());
  }
  return keys ? std::move(keys) : damaged(key_list_file(folder));
}

Result<> save_key_list(const ClusterFolder& folder, const KeyList& keys) {
  return os::replace_file(key_list_file(folder), encode(keys));
}

Result<> ensure_keys(const ClusterFolder& folder, const std::string& host, bool runs_jobs) {
  if (has_server_key(folder)) {
    return {};
  }
  const KeyPair server = make_key_pair();
  const KeyPair door = make_key_pair();
  const KeyPair agent = runs_jobs ? make_key_pair() : KeyPair{};
  DROVER_CHECK(
      save_connection_keys(connection_keys_file(folder, Port::door), {door, server.public_key}));
  if (runs_jobs) {
    DROVER_CHECK(save_connection_keys(connection_keys_file(folder, Port::agent),
                                      {agent, server.public_key}));
  }
  DROVER_CHECK(save_key_list(
      folder, {.hosts = {{host, HostRole::admin, door.public_key, agent.public_key, os::now()}}}));
  // The server's key is written last, so that after an interruption all the keys are made again.
  return save_server_key(folder, server);
}

}  // namespace drover
