#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/units.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "core/protocol/codec/wire_reader.hpp"
#include "core/protocol/codec/wire_writer.hpp"

// Maps C++ types to msgpack values. Only a file that uses DROVER_WIRE_TYPE should include this.
namespace drover {
namespace wire {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

/// A struct that has DROVER_FIELDS.
template <class T>
concept Record = requires { typename T::HasFields; };

/// A vector or an array.
template <class T>
concept List = requires(T list) { list.data(); };

template <class T>
void put(Writer& writer, const T& value);
template <class T>
void get(Reader& reader, T& value);

struct PutFields {
  Writer* writer;

  template <class... Fields>
  void operator()(const Fields&... fields) const {
    writer->start_array(sizeof...(Fields));
    (wire::put(*writer, fields), ...);
  }
};

template <class Variant, size_t... Index>
void put_variant(Writer& writer, const Variant& value, std::index_sequence<Index...> /*indexes*/) {
  writer.start_array(2);
  writer.put_unsigned(value.index());
  (void)((value.index() == Index && (wire::put(writer, *std::get_if<Index>(&value)), true)) || ...);
}

template <class T>
void put_scalar(Writer& writer, T value) {
  if constexpr (std::is_same_v<T, Time>) {
    writer.put_signed(value.time_since_epoch().count());
  } else if constexpr (std::is_same_v<T, Duration>) {
    writer.put_signed(value.count());
  } else if constexpr (std::is_enum_v<T>) {
    put_scalar(writer, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, bool>) {
    writer.put_bool(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    writer.put_double(value);
  } else if constexpr (std::is_signed_v<T>) {
    writer.put_signed(value);
  } else {
    writer.put_unsigned(value);
  }
}

template <class T>
void put(Writer& writer, const T& value) {
  if constexpr (Record<T>) {
    value.visit_fields(PutFields{&writer});
  } else if constexpr (std::is_empty_v<T>) {
    writer.start_array(0);
  } else if constexpr (kIs<T, std::variant>) {
    put_variant(writer, value, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (kIs<T, std::optional>) {
    value ? wire::put(writer, *value) : writer.put_nil();
  } else if constexpr (std::is_same_v<T, std::string>) {
    writer.put_bytes(value);
  } else if constexpr (List<T>) {
    writer.start_array(value.size());
    for (const auto& element : value) {
      wire::put(writer, element);
    }
  } else {
    put_scalar(writer, value);
  }
}

struct CountFields {
  template <class... Fields>
  size_t operator()(Fields&... /*fields*/) const {
    return sizeof...(Fields);
  }
};

struct GetFields {
  Reader* reader;
  size_t sent;

  template <class... Fields>
  void operator()(Fields&... fields) const {
    size_t position = 0;
    (void)((position++ < sent && (wire::get(*reader, fields), true)) && ...);
  }
};

/// Reads the fields that this program knows, and returns how many unknown ones follow them. Fields
/// that an older sender lacks get their defaults.
template <Record T>
size_t get_known_fields(Reader& reader, T& record) {
  const size_t sent = reader.get_length();
  const size_t known = record.visit_fields(CountFields{});
  if (sent < known) [[unlikely]] {
    record = {};
  }
  record.visit_fields(GetFields{&reader, sent});
  return sent - std::min(sent, known);
}

template <class Variant, size_t... Index>
void get_variant(Reader& reader, Variant& value, std::index_sequence<Index...> /*indexes*/) {
  const size_t index = reader.get_alternative(sizeof...(Index));
  (void)((index == Index && (wire::get(reader, value.template emplace<Index>()), true)) || ...);
}

template <class T>
void get_list(Reader& reader, std::vector<T>& list) {
  list.resize(reader.get_list_length(sizeof(T)));
  for (T& element : list) {
    wire::get(reader, element);
  }
}

/// An array of fixed size may grow between releases, as a struct does.
template <class T, size_t Size>
void get_list(Reader& reader, std::array<T, Size>& list) {
  const size_t sent = reader.get_length();
  if (sent < Size) {
    list = {};
  }
  const size_t known = std::min(sent, Size);
  for (size_t i = 0; i < known; ++i) {
    wire::get(reader, list[i]);
  }
  reader.skip(sent - known);
}

template <class T>
T get_scalar(Reader& reader) {
  if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
    return T(Duration(get_scalar<int64_t>(reader)));
  } else if constexpr (requires { T::kCount; }) {
    return static_cast<T>(reader.get_unsigned(static_cast<uint64_t>(T::kCount) - 1));
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(get_scalar<std::underlying_type_t<T>>(reader));
  } else if constexpr (std::is_same_v<T, bool>) {
    return reader.get_bool();
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(reader.get_double());
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<T>(
        reader.get_signed(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else {
    return static_cast<T>(reader.get_unsigned(std::numeric_limits<T>::max()));
  }
}

template <class T>
void get(Reader& reader, T& value) {
  if constexpr (Record<T>) {
    if (const size_t unknown = get_known_fields(reader, value); unknown > 0) [[unlikely]] {
      reader.skip(unknown);
    }
  } else if constexpr (std::is_empty_v<T>) {
    reader.skip(reader.get_length());
  } else if constexpr (kIs<T, std::variant>) {
    get_variant(reader, value, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (kIs<T, std::optional>) {
    reader.take_nil() ? value.reset() : wire::get(reader, value.emplace());
  } else if constexpr (std::is_same_v<T, std::string>) {
    reader.get_bytes(value);
  } else if constexpr (List<T>) {
    get_list(reader, value);
  } else {
    value = get_scalar<T>(reader);
  }
}

}  // namespace wire

template <class T>
std::string encode(const T& value) {
  wire::Writer writer;
  wire::put(writer, value);
  return writer.take();
}

template <class T>
Result<> decode_into(std::string_view bytes, T& value) {
  return wire::Reader::read(
      bytes, wire::Reader::Extent::whole,
      [](wire::Reader& reader, void* target) { wire::get(reader, *static_cast<T*>(target)); },
      &value);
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
Result<T> decode_start(std::string_view bytes) {
  T value;
  DROVER_CHECK(wire::Reader::read(
      bytes, wire::Reader::Extent::start,
      [](wire::Reader& reader, void* target) {
        wire::get_known_fields(reader, *static_cast<T*>(target));
      },
      &value));
  return value;
}

}  // namespace drover

/// Compiles encode() and decode() for a type, so that other files need only their declarations.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define DROVER_WIRE_TYPE(Type)                    \
  template std::string encode<Type>(const Type&); \
  template Result<Type> decode<Type>(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)
