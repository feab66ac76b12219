#pragma once

#include <msgpack.hpp>

#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/units.hpp"
#include "core/wire.hpp"

namespace drover {
namespace wire {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

template <class T>
concept Record = requires(T record) { record.fields(); };

class Writer {
 public:
  /// The sink that msgpack::packer calls.
  void write(const char* data, size_t size) { bytes_.append(data, size); }
  std::string take() { return std::move(bytes_); }

  template <class T>
  void put(const T& value) {
    if constexpr (Record<T>) {
      std::apply([this](const auto&... field) { this->put_array(field...); }, value.fields());
    } else if constexpr (std::is_empty_v<T>) {
      put_array();
    } else if constexpr (kIs<T, std::variant>) {
      std::visit([&](const auto& held) { put_array(value.index(), held); }, value);
    } else if constexpr (kIs<T, std::optional>) {
      value ? put(*value) : static_cast<void>(packer().pack_nil());
    } else if constexpr (std::is_same_v<T, std::string>) {
      // Paths, scripts and variables need not be UTF-8.
      const auto size = static_cast<uint32_t>(value.size());
      packer().pack_bin(size).pack_bin_body(value.data(), size);
    } else if constexpr (std::ranges::range<T>) {
      packer().pack_array(static_cast<uint32_t>(value.size()));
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
      packer().pack(value);
    }
  }

 private:
  msgpack::packer<Writer> packer() { return {*this}; }

  template <class... Ts>
  void put_array(const Ts&... values) {
    packer().pack_array(sizeof...(Ts));
    (put(values), ...);
  }

  std::string bytes_;
};

/// Like msgpack itself, reports a mismatch by throwing msgpack::type_error.
class Reader {
 public:
  /// One byte can stand for a large struct, so lists draw on a budget that follows the input.
  explicit Reader(size_t input_bytes) : budget_bytes_((input_bytes * 32) + 4096) {}

  template <class T>
  void get(const msgpack::object& from, T& value) {
    if constexpr (Record<T>) {
      // Fields that the sender lacks keep their defaults; those unknown here are ignored.
      const auto items = elements(from);
      size_t next = 0;
      std::apply(
          [&](auto&... field) {
            ((next < items.size() ? get(items[next++], field) : void()), ...);
          },
          value.fields());
    } else if constexpr (std::is_empty_v<T>) {
      elements(from);
    } else if constexpr (kIs<T, std::variant>) {
      get_variant(elements(from), value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else if constexpr (kIs<T, std::optional>) {
      from.is_nil() ? value.reset() : get(from, value.emplace());
    } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
      get_list(elements(from), value);
    } else if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
      value = T(Duration(from.as<int64_t>()));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(from.as<std::underlying_type_t<T>>());
      if constexpr (requires { T::kCount; }) {
        expect(value < T::kCount);
      }
    } else {
      from.convert(value);
    }
  }

 private:
  using Objects = std::span<const msgpack::object>;

  static void expect(bool condition) {
    if (!condition) {
      throw msgpack::type_error();
    }
  }

  static Objects elements(const msgpack::object& from) {
    expect(from.type == msgpack::type::ARRAY);
    return {from.via.array.ptr, from.via.array.size};
  }

  template <class List>
  void get_list(Objects items, List& list) {
    if constexpr (kIs<List, std::vector>) {
      const size_t cost = items.size() * sizeof(typename List::value_type);
      expect(cost <= budget_bytes_);
      budget_bytes_ -= cost;
      list.resize(items.size());
    }
    for (size_t i = 0; i < std::min(items.size(), list.size()); ++i) {
      get(items[i], list[i]);
    }
  }

  template <class Variant, size_t... Index>
  void get_variant(Objects pair, Variant& value, std::index_sequence<Index...> /*indexes*/) {
    expect(pair.size() == 2);
    const auto index = pair[0].as<size_t>();
    expect(((index == Index && (get(pair[1], value.template emplace<Index>()), true)) || ...));
  }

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
Result<T> decode(std::string_view bytes) {
  constexpr size_t kDeepest = 16;
  const msgpack::unpack_limit limit(bytes.size(), 0, bytes.size(), bytes.size(), 0, kDeepest);
  const auto borrow = [](msgpack::type::object_type, size_t, void*) { return true; };
  try {
    msgpack::zone zone;
    size_t offset = 0;
    const msgpack::object object =
        msgpack::unpack(zone, bytes.data(), bytes.size(), offset, borrow, nullptr, limit);
    if (offset != bytes.size()) {
      return fail(Fault::malformed, "malformed message: stray bytes follow it");
    }
    T value{};
    wire::Reader(bytes.size()).get(object, value);
    return value;
  } catch (const msgpack::type_error&) {
    return fail(Fault::malformed, "malformed message: a field has the wrong type or value");
  } catch (const std::exception& error) {
    return fail(Fault::malformed, "malformed message: not valid msgpack ({})", error.what());
  }
}

}  // namespace drover

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define DROVER_WIRE_TYPE(Type)                    \
  template std::string encode<Type>(const Type&); \
  template Result<Type> decode<Type>(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)
