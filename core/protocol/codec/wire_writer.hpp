#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace drover::wire {

/// Appends msgpack values to a string, each in its shortest form.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  void put_nil();
  void put_bool(bool value);
  void put_unsigned(uint64_t value);
  void put_signed(int64_t value);
  /// Always writes a 64-bit float, even for a whole number.
  void put_double(double value);
  /// Writes a bin rather than a str, because paths, scripts and variables need not be UTF-8.
  void put_bytes(std::string_view bytes);
  /// The caller must then put `length` values.
  void start_array(size_t length);

  /// Returns all that was written. The writer must not be used afterwards.
  std::string take();

  /// Appends bytes as they are. msgpack-c's packer calls this.
  void write(const char* bytes, size_t size);

 private:
  void grow(size_t wanted);
  [[nodiscard]] size_t used() const { return static_cast<size_t>(next_ - bytes_.data()); }

  std::string bytes_;
  char* next_ = bytes_.data();
  char* end_ = next_;
};

}  // namespace drover::wire
