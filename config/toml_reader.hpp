#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/configuration.hpp"

namespace drover {

/// One table of a TOML file, read key by key. The first mistake is kept for finish(), and names the
/// file, line and key.
class TomlReader {
 public:
  static Result<TomlReader> parse(std::string_view text, const std::string& file_name);
  TomlReader(TomlReader&& other) noexcept;
  ~TomlReader();

  /// Call before reading anything. Returns false for the removal of a key that is not there.
  Result<bool> apply(const Override& change);
  /// Every value and empty section. A source is "FILE:LINE", or empty for what was applied.
  [[nodiscard]] std::vector<Setting> list() const;

  std::optional<std::string> text(std::string_view key);
  std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most);
  std::optional<double> number(std::string_view key, double least, double most);
  /// Text that `parse` turns into a Result.
  template <class Parse>
  auto parsed(std::string_view key, const Parse& parse)
      -> std::optional<typename decltype(parse(""))::value_type> {
    const std::optional<std::string> written = text(key);
    if (!written) {
      return std::nullopt;
    }
    auto value = parse(*written);
    if (!value) {
      reject(key, value.error().message);
      return std::nullopt;
    }
    return std::move(*value);
  }
  /// One whole number or text, or a list of them, each as text. All else comes out empty.
  std::optional<std::vector<std::string>> words(std::string_view key);
  /// A number of seconds, or text such as "90m".
  std::optional<Duration> duration(std::string_view key, Duration least);
  /// As duration(), or "off" for none. `otherwise` stands for a missing key.
  std::optional<Duration> duration_or_off(std::string_view key, Duration least,
                                          std::optional<Duration> otherwise);
  std::optional<bool> flag(std::string_view key);
  std::optional<std::vector<std::string>> texts(std::string_view key);
  /// A list of at most `most` plain names, such as those of queues or properties.
  std::optional<std::vector<std::string>> plain_names(std::string_view key, size_t most);
  /// A table of plain names, each with a whole number or a size. Read it last: it refuses
  /// the names of keys read so far, which are settings that have strayed into its section.
  NamedAmounts named_amounts(std::string_view key);
  /// Text such as "1.5G".
  std::optional<Bytes> size(std::string_view key);
  /// Visits the table `key`, if there is one.
  void with_table(std::string_view key, const std::function<void(TomlReader&)>& visit);
  /// Visits the tables in the table `key`, in the file's order.
  void for_each_table(std::string_view key,
                      const std::function<void(const std::string&, TomlReader&)>& visit);

  /// For a table whose other keys are read elsewhere, or by nobody.
  void ignore_other_keys();
  /// An empty key stands for the table itself.
  void reject(std::string_view key, const std::string& why);
  /// Rejects the key if `checked` is an error.
  void check(std::string_view key, const Result<>& checked);

  /// The first mistake, counting keys that nobody asked for.
  Result<> finish();

 private:
  struct Impl;
  explicit TomlReader(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

/// TOML text with a top-level key set to `value`, which is TOML too. Comments and other keys stay.
std::string with_setting(std::string_view text, std::string_view key, std::string_view value);

/// Reads "queues.short.max_time", or "users.'*'.priority". A bare * needs no quotes.
Result<SettingKey> parse_setting_key(std::string_view text);
std::string format_setting_key(const SettingKey& key);
/// Whether `key` is `above` itself, or a key inside that section.
bool key_is_under(const SettingKey& key, const SettingKey& above);

/// The override that sets `key` as a user wrote it, or removes it if there is no `value`. A value
/// that is not valid TOML is taken as text, so text needs no quotes.
Result<Override> override_of(const std::string& key, const std::optional<std::string>& value);

bool is_toml_value(std::string_view text);
std::string toml_text(std::string_view text);
std::string toml_list(const std::vector<std::string>& texts);

}  // namespace drover
