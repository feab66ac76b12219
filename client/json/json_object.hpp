#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "core/base/units.hpp"

namespace drover::frontend::json {

// How Drover's types are written in JSON: sizes in bytes, durations in seconds, times in seconds
// since 1970, and an absent value as null.

using Json = nlohmann::ordered_json;

template <class T>
Json to_json(const T& value) {
  return value;
}
inline Json to_json(const Bytes& size) { return size.count; }
inline Json to_json(const Duration& duration) {
  const bool is_whole = duration.count() % 1000 == 0;
  return is_whole ? Json(whole_seconds(duration))
                  : Json(static_cast<double>(duration.count()) / 1000);
}
inline Json to_json(const Time& time) { return to_json(time.time_since_epoch()); }
template <class T>
Json to_json(const std::optional<T>& value) {
  return value ? to_json(*value) : Json();
}

/// Builds a JSON object whose keys keep their order. For speed it does not search the earlier keys
/// when one is added, so the caller must not add a key twice.
class Object {
 public:
  Object() { fields().reserve(kUsualFields); }

  template <class T>
  Object& add(const char* key, const T& value) {
    fields().emplace_back(key, to_json(value));
    return *this;
  }
  [[nodiscard]] const Json& json() const { return json_; }
  [[nodiscard]] std::string text() const {
    return json_.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

 private:
  static constexpr size_t kUsualFields = 40;
  Json::object_t& fields() { return json_.get_ref<Json::object_t&>(); }
  Json json_ = Json::object();
};

inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace drover::frontend::json
