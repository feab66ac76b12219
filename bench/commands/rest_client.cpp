#include "bench/commands/rest_client.hpp"

#include <curl/curl.h>

#include <utility>

#include "core/base/text.hpp"

namespace drover::bench {
namespace {

size_t append_to(char* bytes, size_t size, size_t count, void* text) {
  static_cast<std::string*>(text)->append(bytes, size * count);
  return size * count;
}

}  // namespace

RestClient::RestClient(std::string url, std::string token)
    : url_(std::move(url)),
      token_(std::move(token)),
      curl_(::curl_easy_init(), ::curl_easy_cleanup) {}

Result<std::string> RestClient::call(const std::string& method, const std::string& path,
                                     const std::string& body) {
  constexpr long kFirstErrorStatus = 400;  // NOLINT(google-runtime-int): curl's type.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      ::curl_slist_append(::curl_slist_append(nullptr, "Content-Type: application/json"),
                          ("Authorization: Bearer " + token_).c_str()),
      ::curl_slist_free_all);
  std::string answer;
  CURL* curl = curl_.get();
  ::curl_easy_reset(curl);
  ::curl_easy_setopt(curl, CURLOPT_URL, (url_ + path).c_str());
  ::curl_easy_setopt(curl, CURLOPT_PROXY, "");
  ::curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.c_str());
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to);
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
  if (method != "GET") {
    ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  }
  if (const CURLcode code = ::curl_easy_perform(curl); code != CURLE_OK) {
    return fail(Fault::unreachable, "{}", ::curl_easy_strerror(code));
  }
  long status = 0;  // NOLINT(google-runtime-int): curl's type.
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (status >= kFirstErrorStatus) {
    return fail(Fault::system, "status {}: {}", status, trim(answer));
  }
  return answer;
}

}  // namespace drover::bench
