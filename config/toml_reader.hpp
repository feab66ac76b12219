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

/// Reads one table of a TOML file, key by key. A function that meets a bad value returns nothing
/// and records the error, so that callers need no checks of their own. finish() returns the first
/// error, which names the file, the line and the key.
class TomlReader {
 public:
  static Result<TomlReader> parse(std::string_view text, const std::string& file_name);
  TomlReader(TomlReader&& other) noexcept;
  ~TomlReader();

  /// Applies an override to the document. Call it before reading any key. It returns false if the
  /// override removes a key that is not there.
  Result<bool> apply(const Override& change);
  /// Lists every value and every empty section. The source of each is "FILE:LINE", or is empty if
  /// an override set it.
  [[nodiscard]] std::vector<Setting> list() const;

  std::optional<std::string> text(std::string_view key);
  std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most);
  std::optional<double> number(std::string_view key, double least, double most);
  /// Reads text and converts it with `parse`, which returns a Result.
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
  /// Reads a whole number, a text, or a list of those, and returns each as text. A value of another
  /// type becomes an empty text.
  std::optional<std::vector<std::string>> words(std::string_view key);
  /// Reads a number of seconds, or text such as "90m".
  std::optional<Duration> duration(std::string_view key, Duration least);
  /// Like duration(), but "off" gives nothing. A missing key gives `otherwise`.
  std::optional<Duration> duration_or_off(std::string_view key, Duration least,
                                          std::optional<Duration> otherwise);
  std::optional<bool> flag(std::string_view key);
  std::optional<std::vector<std::string>> texts(std::string_view key);
  /// Reads a list of at most `most` texts, each of which must pass `validate`.
  std::optional<std::vector<std::string>> names(std::string_view key, size_t most,
                                                Result<> (*validate)(std::string_view));
  /// Reads a list of at most `most` plain names, such as those of queues.
  std::optional<std::vector<std::string>> plain_names(std::string_view key, size_t most);
  /// Reads a table of plain names, each with a whole number or a size. Call it after reading the
  /// other keys: it refuses their names, which are settings that were written below the table's
  /// heading by mistake.
  NamedAmounts named_amounts(std::string_view key);
  /// Reads text such as "1.5G".
  std::optional<Bytes> size(std::string_view key);
  /// Visits the table `key`, if there is one.
  void with_table(std::string_view key, const std::function<void(TomlReader&)>& visit);
  /// Visits the tables in the table `key`, in the file's order.
  void for_each_table(std::string_view key,
                      const std::function<void(const std::string&, TomlReader&)>& visit);

  /// Keeps finish() from rejecting the keys that have not been read. It is for a table whose other
  /// keys are read elsewhere, or not at all.
  void ignore_other_keys();
  /// Records an error about a key, or about the table itself if `key` is empty.
  void reject(std::string_view key, const std::string& why);
  /// Rejects the key if `checked` is an error.
  void check(std::string_view key, const Result<>& checked);

  /// Returns the first error. A key that nobody has read is an error too, since it is probably
  /// misspelt.
  Result<> finish();

 private:
  struct Impl;
  explicit TomlReader(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

/// Returns the TOML text with a top-level key set to `value`, which is written as TOML. Comments
/// and other keys are kept.
std::string with_setting(std::string_view text, std::string_view key, std::string_view value);

/// Reads a key such as "queues.short.max_time" or "users.'*'.priority". A * needs no quotes.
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
