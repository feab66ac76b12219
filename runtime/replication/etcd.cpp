#include "runtime/replication/etcd.hpp"

#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "core/base/text.hpp"
#include "core/protocol/codec/wire_impl.hpp"
#include "transport/crypto.hpp"

namespace drover::replication {
namespace {

using Json = nlohmann::json;

/// A request that meets an election in etcd gets no answer at all, so the first wait is short.
constexpr Duration kShortestPatience = std::chrono::milliseconds(400);
constexpr Duration kLongestPatience = std::chrono::seconds(3);
constexpr Bytes kLongestReply = kibibytes(64);

size_t gather_reply(const char* bytes, size_t /*unit*/, size_t count, void* target) {
  auto& reply = *static_cast<std::string*>(target);
  reply.append(bytes, count);
  return reply.size() > kLongestReply.count ? 0 : count;
}

void set_pem(CURL* curl, CURLoption option, std::string& pem) {
  if (curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY}; !pem.empty()) {
    ::curl_easy_setopt(curl, option, &blob);
  }
}

std::string_view advice_for(CURLcode code) {
  switch (code) {
    case CURLE_SSL_CERTPROBLEM:
      return "; see that --key belongs to --cert";
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return "; see that --ca signed etcd's certificate, and that this is for that address";
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
      return "; it may want another --cert and --key, or have no TLS";
    case CURLE_GOT_NOTHING:
      return "; it may want https://";
    case CURLE_OK:
      return "; see that this is etcd's port for clients, and that most of its members run";
    default:
      return "";
  }
}

Json transaction_for(const RecordRequest& request, const std::string& key) {
  const Json read = Json::array({{{"request_range", {{"key", key}}}}});
  if (!request.replacement) {
    return {{"success", read}};
  }
  const Json condition =
      request.expected
          ? Json{{"key", key}, {"target", "VALUE"}, {"value", to_base64(encode(*request.expected))}}
          : Json{{"key", key}, {"target", "CREATE"}, {"create_revision", "0"}};
  const Json put = {{"key", key}, {"value", to_base64(encode(*request.replacement))}};
  return {{"compare", Json::array({condition})},
          {"success", Json::array({{{"request_put", put}}})},
          {"failure", read}};
}

}  // namespace

Result<EtcdSettings> load_etcd_settings(const ClusterFolder& folder) {
  DROVER_TRY(const std::string bytes, os::read_file(folder.etcd_settings(), mebibytes(4)));
  Result<EtcdSettings> settings = decode<EtcdSettings>(bytes);
  if (!settings || settings->endpoints.empty()) {
    return fail(Fault::invalid, "{} is damaged; copy it from another server",
                folder.etcd_settings().native());
  }
  return settings;
}

Result<> save_etcd_settings(const ClusterFolder& folder, const EtcdSettings& settings) {
  return os::replace_file(folder.etcd_settings(), encode(settings));
}

Etcd::Etcd(EtcdSettings settings, const std::string& own_address)
    : settings_(std::move(settings)),
      curl_(::curl_easy_init(), ::curl_easy_cleanup),
      patience_(kShortestPatience) {
  std::ranges::partition(settings_.endpoints, [&](const std::string& endpoint) {
    return endpoint.find(fmt::format("//{}:", own_address)) != std::string::npos;
  });
  CURL* curl = curl_.get();
  ::curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  ::curl_easy_setopt(curl, CURLOPT_PROXY, "");
  ::curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  ::curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, gather_reply);
  if (!settings_.authority.empty()) {
    ::curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  set_pem(curl, CURLOPT_CAINFO_BLOB, settings_.authority);
  set_pem(curl, CURLOPT_SSLCERT_BLOB, settings_.certificate);
  set_pem(curl, CURLOPT_SSLKEY_BLOB, settings_.private_key);
}

Result<std::string> Etcd::post(std::string_view path, const std::string& body) {
  const std::string& endpoint = settings_.endpoints.at(endpoint_);
  CURL* curl = curl_.get();
  std::string reply;
  std::array<char, CURL_ERROR_SIZE> why{};
  ::curl_easy_setopt(curl, CURLOPT_URL, fmt::format("{}{}", endpoint, path).c_str());
  ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  // With a client's certificate, etcd logs a warning for each request that has this header.
  static const std::unique_ptr<curl_slist, void (*)(curl_slist*)> kNoAccept(
      ::curl_slist_append(nullptr, "Accept:"), ::curl_slist_free_all);
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, kNoAccept.get());
  ::curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, patience_.count());
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  ::curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, why.data());
  const CURLcode code = ::curl_easy_perform(curl);
  ::curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  int64_t status = 0;
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (code == CURLE_OK && status == 200) {
    patience_ = kShortestPatience;
    return reply;
  }
  endpoint_ = (endpoint_ + 1) % settings_.endpoints.size();
  // Each endpoint gets a short try before any gets a longer one.
  patience_ = endpoint_ == 0 ? std::min(2 * patience_, kLongestPatience) : patience_;
  return fail(Fault::unreachable, "cannot use etcd at {}: {}{}", endpoint,
              printable(code == CURLE_OK ? trim(std::string_view(reply).substr(0, 200))
                                         : std::string_view(why.data())),
              advice_for(code));
}

Result<RecordReply> Etcd::send(const RecordRequest& request) try {
  DROVER_TRY(const std::string text,
             post("/v3/kv/txn", transaction_for(request, to_base64(settings_.key)).dump()));
  // etcd leaves out whatever is false or empty.
  const Json reply = Json::parse(text);
  if (request.replacement && reply.value("succeeded", false)) {
    return RecordReply{request.replacement, true};
  }
  const Json& range = reply.at("responses").at(0).at("response_range");
  if (!range.contains("kvs")) {
    return RecordReply{};
  }
  Result<LeaderRecord> record = from_base64(range.at("kvs").at(0).at("value").get<std::string>())
                                    .and_then(decode<LeaderRecord>);
  if (!record || record->in_step.empty()) {
    return fail(Fault::malformed, "etcd has something else than a record under {}; delete that key",
                settings_.key);
  }
  return RecordReply{std::move(*record)};
} catch (const Json::exception&) {
  return fail(Fault::malformed, "what answers at {} is not etcd 3.4 or later",
              settings_.endpoints.at(endpoint_));
}

Result<RecordReply> Etcd::send_to_any(const RecordRequest& request) {
  constexpr size_t kLeastTries = 6;
  Result<RecordReply> reply = send(request);
  for (size_t tries = 1; !reply && tries < std::max(kLeastTries, 2 * settings_.endpoints.size());
       ++tries) {
    std::this_thread::sleep_for(kShortestPatience);  // It may just be starting.
    reply = send(request);
  }
  return reply;
}

Result<> Etcd::erase_record() {
  DROVER_CHECK(send_to_any({}));
  DROVER_CHECK(post("/v3/kv/deleterange", Json{{"key", to_base64(settings_.key)}}.dump()));
  return {};
}

}  // namespace drover::replication
