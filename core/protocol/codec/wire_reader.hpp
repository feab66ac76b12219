#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace drover::wire {

/// One msgpack value, or the start of an array, as the parser found it.
struct Token {
  enum class Kind : uint8_t {
    nil,
    boolean,
    natural,  ///< An integer that is not negative.
    negative,
    real,
    bytes,
    array,
    // Every window of tokens ends with one of the following, which says why it ends.
    more,         ///< The parser has more input to read.
    end,          ///< The message is complete, and so is the input.
    stray_bytes,  ///< The message is complete, but the input goes on.
    cut_short,
    invalid,
    unsupported,  ///< A map, an extension type, or arrays that are nested too deeply.
  };

  Kind kind;
  uint32_t length;  ///< Of an array or of bytes.
  union {
    uint64_t bits;  ///< Of a boolean or a number.
    const char* data;
  };
};

/// Hands out the values of one msgpack message in order, and is safe on any input.
///
/// msgpack-c's tree of objects is too slow for listings and restarts. So its parser fills a small
/// window of tokens instead, and fills it again whenever the reader has used it up. The window is
/// on the stack, so a message of any size needs the same memory, and threads share nothing.
///
/// A method that finds something other than what it expects throws, and read() catches that.
class Reader {
 public:
  /// How much of the input must be read.
  enum class Extent : uint8_t { whole, start };
  using Function = void (*)(Reader& reader, void* target);

  /// Calls `function` with a reader of `input`. Any mistake in the input gives Fault::malformed.
  static Result<> read(std::string_view input, Extent extent, Function function, void* target);

  /// Consumes the next value only if it is nil.
  bool take_nil() {
    if (next_->kind == Token::Kind::nil) {
      ++next_;
      return true;
    }
    return next_->kind == Token::Kind::more && take_nil_after_refill();
  }
  bool get_bool() { return take(Token::Kind::boolean).bits != 0; }
  uint64_t get_unsigned(uint64_t most) {
    const uint64_t value = take(Token::Kind::natural).bits;
    expect(value <= most);
    return value;
  }
  int64_t get_signed(int64_t least, int64_t most);
  /// Accepts an integer too.
  double get_double();
  /// Accepts a bin or a str.
  void get_bytes(std::string& bytes);
  /// Reads the start of an array, and returns its length.
  uint32_t get_length() { return take(Token::Kind::array).length; }
  /// As get_length(), for an array whose elements are about to be allocated.
  uint32_t get_list_length(size_t element_bytes);
  /// Reads the start of a variant that has `count` alternatives, and returns the one that it holds.
  size_t get_alternative(size_t count);
  /// Passes over whole values, with all that is nested in them.
  void skip(size_t values);

 private:
  class Parser;

  Reader(Parser& parser, size_t input_bytes);

  const Token& take(Token::Kind kind) {
    if (next_->kind != kind) [[unlikely]] {
      refill_to_find(kind);
    }
    return *next_++;
  }
  void expect(bool is_right) {
    if (!is_right) [[unlikely]] {
      refuse();
    }
  }
  const Token& peek();
  void refill();
  bool take_nil_after_refill();
  void refill_to_find(Token::Kind kind);
  [[noreturn]] void refuse();

  const Token* next_;
  Parser* parser_;
  /// One byte of input can stand for a large struct, so all lists draw on a budget of memory that
  /// is in proportion to the input.
  size_t budget_bytes_;
};

}  // namespace drover::wire
