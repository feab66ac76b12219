#include "web/server/api_call.hpp"

#include "client/connection/job_names.hpp"
#include "client/connection/selection.hpp"
#include "client/options/job_object.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend::web {

std::optional<std::string> ApiCall::text(const std::string& name) const {
  const auto found = parameters_.find(name);
  return found == parameters_.end() ? std::nullopt : std::optional(found->second);
}

Result<uint64_t> ApiCall::number(const std::string& name, uint64_t otherwise, uint64_t least,
                                 uint64_t most) const {
  const auto parse = [&](const std::string& written) -> Result<uint64_t> {
    const auto value = parse_integer<uint64_t>(written);
    if (!value || *value < least || *value > most) {
      return fail(Fault::invalid, "expected a whole number from {} to {}, not {}", least, most,
                  quote(written));
    }
    return *value;
  };
  return parsed(name, parse, otherwise);
}

Result<bool> ApiCall::flag(const std::string& name) const {
  const auto parse = [](const std::string& written) -> Result<bool> {
    if (!is_one_of(lowercase(written), "true false")) {
      return fail(Fault::invalid, "expected true or false, not {}", quote(written));
    }
    return lowercase(written) == "true";
  };
  return parsed(name, parse, false);
}

Result<JobSelection> ApiCall::selection() const {
  JobSelection selection;
  for (const SelectionOption& option : selection_options()) {
    const std::string name(option.name == "name" ? "name_pattern" : option.name);
    const std::optional<std::string> value = text(name);
    if (const Result<> applied = value ? option.apply(selection.filter, *value) : Result<>{};
        !applied) {
      return fail_at(name, applied.error());
    }
  }
  const std::optional<std::string> ids = text("id") ? text("id") : text("ids");
  for (const std::string_view word : ids ? split(*ids, ' ') : std::vector<std::string_view>{}) {
    DROVER_TRY(selection.named.emplace_back(), parse_job_range(word));
  }
  return selection;
}

Result<nlohmann::json> ApiCall::body() const try {
  constexpr int kDeepest = 8;
  bool is_too_deep = false;
  const auto watch = [&](int depth, nlohmann::json::parse_event_t /*event*/,
                         nlohmann::json& /*value*/) {
    is_too_deep = is_too_deep || depth > kDeepest;
    return !is_too_deep;
  };
  nlohmann::json parsed = trim(request_->body).empty()
                              ? nlohmann::json::object()
                              : nlohmann::json::parse(request_->body, watch);
  if (is_too_deep) {
    return fail(Fault::over_limit, "the body is nested more than {} deep", kDeepest);
  }
  DROVER_CHECK(check_keys_are_unique(request_->body, parsed));
  return parsed;
} catch (const nlohmann::json::exception& error) {
  const std::string_view what = error.what();
  return fail(Fault::malformed, "the body is not valid JSON ({})",
              trim(cut(what, ':').second.value_or(what)).substr(0, limits::kName.count));
}

Result<nlohmann::json> ApiCall::fields(std::string_view keys) const {
  DROVER_TRY(nlohmann::json object, body());
  if (!object.is_object()) {
    return fail(Fault::invalid, "the body must be a JSON object");
  }
  for (const auto& [key, value] : object.items()) {
    if (!is_one_of(replace_all(key, "_", "-"), replace_all(keys, "_", "-"))) {
      return fail(Fault::invalid, "{} is not a key here; there are {}", quote(key),
                  keys.empty() ? "none" : replace_all(keys, " ", ", "));
    }
  }
  return object;
}

std::optional<RequestKey> ApiCall::key() const {
  const std::optional<std::string> chosen = request_->header("idempotency-key");
  if (!chosen) {
    return std::nullopt;
  }
  // The request is part of the digest, so that a key that is reused for a different request does
  // not make the server skip that request.
  const Digest digest =
      digest_of(join({*chosen, request_->method, request_->path, request_->body}, "\n"));
  return RequestKey{digest.high, digest.low};
}

HttpResponse list_of(const std::vector<std::string>& elements) {
  return {"[" + join(elements, ",\n") + "]"};
}

HttpResponse page_of(std::string_view name, const std::vector<std::string>& elements,
                     std::optional<uint64_t> next) {
  return {fmt::format(R"({{"{}":{},"next":{}}})", name, list_of(elements).body,
                      next ? std::to_string(*next) : "null")};
}

}  // namespace drover::frontend::web
