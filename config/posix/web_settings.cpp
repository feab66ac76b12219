#include "config/web_settings.hpp"

#include <arpa/inet.h>

#include "config/host_settings.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/network.hpp"

namespace drover {
namespace {

Result<WebSettings> parse_endpoint(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string address = text.substr(0, colon);
  const bool is_ipv6 = address.starts_with('[') && address.ends_with(']');
  address = is_ipv6 ? address.substr(1, address.size() - 2) : address;
  const auto port = parse_integer<uint16_t>(text.substr(colon + 1));
  if (in6_addr bytes{}; port.value_or(0) == 0 ||
                        ::inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address.c_str(), &bytes) != 1) {
    return fail(Fault::invalid,
                R"(expected an address in numbers and a port, as in "127.0.0.1:15710")");
  }
  const bool is_every_address = address == "0.0.0.0" || address == "::";
  return WebSettings{.address = address,
                     .port = *port,
                     .url = is_every_address ? fmt::format("{}:{}", os::host_name(), *port) : text};
}

Result<std::string> parse_url(std::string text) {
  text.erase(text.find_last_not_of('/') + 1);
  if (!text.starts_with("https://") || text.find_first_of(" #?") != std::string::npos ||
      printable(text) != text) {
    return fail(Fault::invalid, R"(expected an address such as "https://head.example.org:15710")");
  }
  return text;
}

Result<std::string> parse_path(const std::string& text) {
  return text.starts_with('/') ? Result<std::string>(text)
                               : fail(Fault::invalid, "expected a full path");
}

}  // namespace

std::optional<WebSettings> read_web_settings(TomlReader& file) {
  std::optional<WebSettings> web = file.parsed("web", parse_endpoint);
  const auto certificate = file.parsed("web_certificate", parse_path);
  const auto key = file.parsed("web_key", parse_path);
  const auto url = file.parsed("web_url", parse_url);
  if (certificate.has_value() != key.has_value()) {
    file.reject(key ? "web_key" : "web_certificate",
                "web_certificate and web_key go together; give both");
  } else if (!web && (key || url)) {
    file.reject(key ? "web_key" : "web_url",
                R"(it needs an address too, as in web = "127.0.0.1:15710")");
  } else if (web && key) {
    web->tls = {*certificate, *key};
  } else if (web && !web->address.starts_with("127.") && web->address != "::1") {
    file.reject("web", "any address but loopback needs TLS; set web_certificate and web_key");
  }
  if (web) {
    web->url = url.value_or((web->tls ? "https://" : "http://") + web->url);
  }
  return web;
}

Result<std::optional<WebSettings>> load_web_settings(const ClusterFolder& folder) {
  const os::Path path = folder.server_config();
  if (!std::filesystem::exists(path)) {
    return std::nullopt;
  }
  DROVER_TRY(const std::string text, os::read_file(path, limits::kConfigFile));
  DROVER_TRY(TomlReader file, TomlReader::parse(text, path));
  std::optional<WebSettings> web = read_web_settings(file);
  file.ignore_other_keys();
  DROVER_CHECK(file.finish());
  // The file is the same on every server, so its address may be another server's.
  if (web && !os::is_own_address(web->address) && web->address != "0.0.0.0" &&
      web->address != "::") {
    DROVER_TRY(const HostSettings host, load_host_settings(folder));
    web->address = web->tls ? host.listen.value_or(web->address) : web->address;
  }
  return web;
}

}  // namespace drover
