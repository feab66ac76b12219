#pragma once

#include <msgpuck.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/units.hpp"
#include "core/protocol/wire_bulk.hpp"

namespace drover {
namespace wire {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

template <class T>
concept Record = requires(T record) { record.fields(); };

inline constexpr size_t kLongestHeader = 9;

class Writer {
 public:
  std::string take() {
    bytes_.resize(used());
    return std::move(bytes_);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (Record<T>) {
      std::apply([this](const auto&... field) { this->put_array(field...); }, value.fields());
    } else if constexpr (std::is_empty_v<T>) {
      put_array();
    } else if constexpr (kIs<T, std::variant>) {
      std::visit([&](const auto& held) { put_array(value.index(), held); }, value);
    } else if constexpr (kIs<T, std::optional>) {
      value ? put(*value) : put_nil();
    } else if constexpr (std::is_same_v<T, std::string>) {
      // Paths, scripts and variables need not be UTF-8.
      next_ = mp_encode_bin(room(value.size()), value.data(), static_cast<uint32_t>(value.size()));
    } else if constexpr (std::ranges::range<T>) {
      next_ = mp_encode_array(room(), static_cast<uint32_t>(value.size()));
      for (const auto& element : value) {
        put(element);
      }
    } else if constexpr (std::is_same_v<T, Time>) {
      put(value.time_since_epoch());
    } else if constexpr (std::is_same_v<T, Duration>) {
      put(value.count());
    } else if constexpr (std::is_enum_v<T>) {
      put(static_cast<std::underlying_type_t<T>>(value));
    } else {
      put_scalar(value);
    }
  }

 private:
  static constexpr size_t kUsualMessage = 255;
  static constexpr size_t kLargestStep = 65'536;  ///< The string's own capacity doubles.

  void put_nil() { next_ = mp_encode_nil(room()); }

  template <class T>
  void put_scalar(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      next_ = mp_encode_bool(room(), value);
    } else if constexpr (std::is_floating_point_v<T>) {
      next_ = mp_encode_double(room(), value);
    } else if (std::cmp_less(value, 0)) {
      next_ = mp_encode_int(room(), static_cast<int64_t>(value));
    } else {
      next_ = mp_encode_uint(room(), static_cast<uint64_t>(value));
    }
  }

  template <class... Ts>
  void put_array(const Ts&... values) {
    next_ = mp_encode_array(room(), sizeof...(Ts));
    (put(values), ...);
  }

  /// Where the next value goes.
  [[gnu::always_inline]] char* room(size_t payload = 0) {
    if (static_cast<size_t>(end_ - next_) < kLongestHeader + payload) {
      grow(payload);
    }
    return next_;
  }

  [[gnu::noinline]] void grow(size_t payload) {
    const size_t size = used();
    bytes_.resize(size + payload + std::min(size, kLargestStep) + kUsualMessage);
    next_ = bytes_.data() + size;
    end_ = bytes_.data() + bytes_.size();
  }

  [[nodiscard]] size_t used() const { return static_cast<size_t>(next_ - bytes_.data()); }

  std::string bytes_;
  char* next_ = bytes_.data();
  char* end_ = next_;
};

class Malformed : public std::runtime_error {
  using runtime_error::runtime_error;
};

inline tl::unexpected<Error> malformed(std::string_view why) {
  return fail(Fault::malformed, "malformed message: {}", why);
}

/// Reads straight into the structs: a tree of values in between would take most of the time.
class Reader {
 public:
  /// One byte can stand for a large struct, so lists draw on a budget that follows the input.
  explicit Reader(std::string_view input)
      : next_(input.begin()), end_(input.end()), budget_bytes_((input.size() * 32) + 4096) {}

  [[nodiscard]] size_t bytes_left() const { return static_cast<size_t>(end_ - next_); }

  /// Fields that the sender lacks get their defaults. Returns how many follow that are unknown
  /// here.
  template <Record T>
  uint32_t get_fields(T& record) {
    uint32_t left = get_length();
    if (left < std::tuple_size_v<decltype(record.fields())>) {
      record = {};
    }
    std::apply([&](auto&... field) { ((left > 0 ? (--left, get(field)) : void()), ...); },
               record.fields());
    return left;
  }

  /// Reads the start of a variant.
  size_t get_alternative() {
    expect(get_length() == 2);
    return get_number<size_t>();
  }

  template <class T>
  void get(T& value) {
    if constexpr (Record<T>) {
      skip(get_fields(value));
    } else if constexpr (std::is_empty_v<T>) {
      skip(get_length());
    } else if constexpr (kIs<T, std::variant>) {
      get_variant(value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else if constexpr (kIs<T, std::optional>) {
      peek() == MP_NIL ? (mp_decode_nil(&next_), value.reset()) : get(value.emplace());
    } else if constexpr (std::is_same_v<T, std::string>) {
      const std::string_view text = get_text();
      text.empty() ? value.clear() : static_cast<void>(value.assign(text));
    } else if constexpr (std::ranges::range<T>) {
      get_list(value);
    } else if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
      value = T(Duration(get_number<int64_t>()));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(get_number<std::underlying_type_t<T>>());
      if constexpr (requires { T::kCount; }) {
        expect(value < T::kCount);
      }
    } else {
      value = get_number<T>();
    }
  }

 private:
  [[noreturn]] [[gnu::cold]] static void refuse(const char* why) { throw Malformed(why); }

  void expect(bool is_right) const {
    constexpr char kNeverUsed = '\xC1';
    if (!is_right) {
      refuse(next_ != end_ && *next_ == kNeverUsed ? "not valid msgpack"
                                                   : "a field has the wrong type or value");
    }
  }

  static void need(bool is_there) {
    if (!is_there) {
      refuse("not valid msgpack (it is cut short)");
    }
  }

  [[nodiscard]] mp_type peek() const {
    need(next_ != end_);
    return mp_typeof(*next_);
  }

  /// Reads a number or a length, whose type the caller has checked. msgpuck's own checks of the
  /// bounds abort on some bytes, so near the end it is given a padded copy instead.
  template <auto Decode>
  auto get_header() {
    if (bytes_left() >= kLongestHeader) {
      return Decode(&next_);
    }
    std::array<char, kLongestHeader> padded{};
    std::copy(next_, end_, padded.begin());
    const char* after = padded.data();
    const auto value = Decode(&after);
    need(after - padded.data() <= end_ - next_);
    next_ += after - padded.data();
    return value;
  }

  uint32_t get_length() {
    expect(peek() == MP_ARRAY);
    const uint32_t length = get_header<mp_decode_array>();
    need(length <= bytes_left());
    return length;
  }

  std::string_view get_text() {
    const mp_type type = peek();
    expect(type == MP_BIN || type == MP_STR);
    const uint32_t length = get_header<mp_decode_strbinl>();
    need(length <= bytes_left());
    return {std::exchange(next_, next_ + length), length};
  }

  template <class T>
  T get_number() {
    const mp_type type = peek();
    if constexpr (std::is_same_v<T, bool>) {
      expect(type == MP_BOOL);
      return mp_decode_bool(&next_);
    } else if (type == MP_UINT) {
      return narrowed<T>(get_header<mp_decode_uint>());
    } else if (type == MP_INT) {
      return narrowed<T>(get_header<mp_decode_int>());
    } else {
      expect(std::is_floating_point_v<T> && (type == MP_DOUBLE || type == MP_FLOAT));
      return static_cast<T>(type == MP_DOUBLE ? get_header<mp_decode_double>()
                                              : get_header<mp_decode_float>());
    }
  }

  template <class T, class Wide>
  [[nodiscard]] T narrowed(Wide number) const {
    if constexpr (std::is_integral_v<T>) {
      expect(std::in_range<T>(number));
    }
    return static_cast<T>(number);
  }

  template <class List>
  void get_list(List& list) {
    const size_t length = get_length();
    if constexpr (kIs<List, std::vector>) {
      const size_t cost = length * sizeof(typename List::value_type);
      expect(cost <= budget_bytes_);
      budget_bytes_ -= cost;
      list.resize(length);
    } else if (length < list.size()) {
      list = {};
    }
    const size_t known = std::min(length, list.size());
    for (size_t i = 0; i < known; ++i) {
      get(list[i]);
    }
    skip(length - known);
  }

  template <class Variant, size_t... Index>
  void get_variant(Variant& value, std::index_sequence<Index...> /*indexes*/) {
    const size_t index = get_alternative();
    expect(((index == Index && (get(value.template emplace<Index>()), true)) || ...));
  }

  void skip(size_t values) {
    for (; values > 0; --values) {
      if (const mp_type type = peek(); type == MP_ARRAY) {
        values += get_length();
      } else if (type == MP_BIN || type == MP_STR) {
        get_text();
      } else if (type == MP_NIL || type == MP_BOOL) {
        mp_next(&next_);
      } else {
        get_number<double>();
      }
    }
  }

  const char* next_;
  const char* end_;
  size_t budget_bytes_;
};

}  // namespace wire

template <class T>
std::string encode(const T& value) {
  wire::Writer writer;
  writer.put(value);
  return writer.take();
}

template <class T>
Result<> decode_into(std::string_view bytes, T& value) try {
  wire::Reader reader(bytes);
  reader.get(value);
  return reader.bytes_left() == 0 ? Result<>{} : wire::malformed("stray bytes follow it");
} catch (const wire::Malformed& error) {
  return wire::malformed(error.what());
}

template <class T>
Result<T> decode(std::string_view bytes) {
  Result<T> value;
  if (Result<> decoded = decode_into(bytes, *value); !decoded) {
    value = tl::unexpected(std::move(decoded.error()));
  }
  return value;
}

template <class T>
Result<T> decode_start(std::string_view bytes) try {
  T value;
  wire::Reader(bytes).get_fields(value);
  return value;
} catch (const wire::Malformed& error) {
  return wire::malformed(error.what());
}

}  // namespace drover

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define DROVER_WIRE_TYPE(Type)                    \
  template std::string encode<Type>(const Type&); \
  template Result<Type> decode<Type>(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)
