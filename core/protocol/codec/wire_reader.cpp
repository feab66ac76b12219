#include "core/protocol/codec/wire_reader.hpp"

#include <msgpack/null_visitor.hpp>
#include <msgpack/parse.hpp>
#include <msgpack/unpack.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

namespace drover::wire {
namespace {

using Kind = Token::Kind;

/// Drover's own messages nest about a dozen arrays deep. The parser reserves a stack of this depth,
/// so it never has to grow it.
constexpr size_t kDeepestNesting = MSGPACK_EMBED_STACK_SIZE;

/// How many bytes the parser is given at a time.
constexpr size_t kWindowBytes = 512;
/// The same, for a reader that wants only the first few values.
constexpr size_t kShortWindowBytes = 32;

constexpr size_t kBudgetPerInputByte = 32;
constexpr size_t kLeastBudgetBytes = 4096;

class Malformed : public std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): Reader::Parser has these as members.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser calls these statically.
/// Takes the parser's callbacks and appends a token for each. Returning false stops the parser.
struct TokenWriter : msgpack::null_visitor {
  Token* next = nullptr;
  size_t depth = 0;

  bool add(Kind kind, uint64_t bits) {
    next->kind = kind;
    next->bits = bits;
    ++next;
    return true;
  }

  bool visit_nil() { return add(Kind::nil, 0); }
  bool visit_boolean(bool value) { return add(Kind::boolean, value ? 1 : 0); }
  bool visit_positive_integer(uint64_t value) { return add(Kind::natural, value); }
  /// The parser calls this for every signed format, whatever the sign of the value.
  bool visit_negative_integer(int64_t value) {
    return add(value < 0 ? Kind::negative : Kind::natural, static_cast<uint64_t>(value));
  }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) { return add(Kind::real, std::bit_cast<uint64_t>(value)); }
  bool visit_str(const char* data, uint32_t size) { return visit_bin(data, size); }
  bool visit_bin(const char* data, uint32_t size) {
    next->kind = Kind::bytes;
    next->length = size;
    next->data = data;
    ++next;
    return true;
  }
  bool start_array(uint32_t length) {
    next->kind = Kind::array;
    next->length = length;
    ++next;
    return ++depth <= kDeepestNesting;
  }
  bool end_array() {
    --depth;
    return true;
  }
  static bool start_map(uint32_t /*pairs*/) { return false; }
  static bool visit_ext(const char* /*data*/, uint32_t /*size*/) { return false; }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

/// The base class is the part of msgpack::parser that parses, and can stop and resume at any byte.
/// msgpack::parser itself would copy the input into a buffer of its own.
struct ParserState : msgpack::v2::detail::context<ParserState> {
  TokenWriter writer;

  TokenWriter& visitor() { return writer; }
};

// NOLINTEND(misc-use-internal-linkage)

class Reader::Parser {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each token is written before its use.
  Parser(std::string_view input, size_t window_bytes)
      : input_(input), window_bytes_(window_bytes) {}

  /// Replaces the tokens with those of the next part of the input, and returns the first.
  [[gnu::flatten]] const Token* parse_more() {
    state_.writer.next = window_.data();
    Kind last = Kind::more;
    // A part that lies within one long string gives no token.
    while (state_.writer.next == window_.data() && last == Kind::more) {
      given_ = std::min(given_ + window_bytes_, input_.size());
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): given_ is the size.
      last = why_window_ends(state_.execute(input_.data(), given_, parsed_));
    }
    state_.writer.next->kind = last;
    return window_.data();
  }

  [[nodiscard]] size_t input_bytes() const { return input_.size(); }

 private:
  [[nodiscard]] Kind why_window_ends(msgpack::parse_return result) const {
    switch (result) {
      case msgpack::PARSE_SUCCESS:
      case msgpack::PARSE_EXTRA_BYTES:
        return parsed_ == input_.size() ? Kind::end : Kind::stray_bytes;
      case msgpack::PARSE_CONTINUE:
        return given_ == input_.size() ? Kind::cut_short : Kind::more;
      case msgpack::PARSE_STOP_VISITOR:
        return Kind::unsupported;
      case msgpack::PARSE_PARSE_ERROR:
        break;
    }
    return Kind::invalid;
  }

  std::string_view input_;
  size_t window_bytes_;
  size_t given_ = 0;
  size_t parsed_ = 0;
  ParserState state_;
  /// A token is added when the parser reads its last byte, so the new bytes of one part cannot make
  /// more tokens than their number. One more says why the window ends.
  std::array<Token, kWindowBytes + 1> window_;
};

Reader::Reader(Parser& parser, size_t input_bytes)
    : next_(parser.parse_more()),
      parser_(&parser),
      budget_bytes_((input_bytes * kBudgetPerInputByte) + kLeastBudgetBytes) {}

Result<> Reader::read(std::string_view input, Extent extent, Function function, void* target) try {
  Parser parser(input, extent == Extent::whole ? kWindowBytes : kShortWindowBytes);
  Reader reader(parser, input.size());
  function(reader, target);
  if (extent == Extent::whole && reader.peek().kind != Kind::end) {
    throw Malformed("stray bytes follow it");
  }
  return {};
} catch (const Malformed& error) {
  return fail(Fault::malformed, "malformed message: {}", error.what());
}

const Token& Reader::peek() {
  if (next_->kind == Kind::more) [[unlikely]] {
    refill();
  }
  return *next_;
}

[[gnu::noinline]] void Reader::refill() { next_ = parser_->parse_more(); }

bool Reader::take_nil_after_refill() {
  refill();
  return take_nil();
}

void Reader::refill_to_find(Kind kind) { expect(peek().kind == kind); }

[[gnu::cold]] void Reader::refuse() {
  if (next_->kind == Kind::cut_short) {
    throw Malformed("not valid msgpack (it is cut short)");
  }
  throw Malformed(next_->kind == Kind::invalid ? "not valid msgpack"
                                               : "a field has the wrong type or value");
}

int64_t Reader::get_signed(int64_t least, int64_t most) {
  if (peek().kind != Kind::negative) {
    return static_cast<int64_t>(get_unsigned(static_cast<uint64_t>(most)));
  }
  const auto value = static_cast<int64_t>(next_->bits);
  expect(value >= least);
  ++next_;
  return value;
}

double Reader::get_double() {
  if (peek().kind == Kind::natural) {
    return static_cast<double>(take(Kind::natural).bits);
  }
  if (peek().kind == Kind::negative) {
    return static_cast<double>(static_cast<int64_t>(take(Kind::negative).bits));
  }
  return std::bit_cast<double>(take(Kind::real).bits);
}

void Reader::get_bytes(std::string& bytes) {
  const Token& token = take(Kind::bytes);
  if (token.length == 0) {
    bytes.clear();
  } else {
    bytes.assign(token.data, token.length);
  }
}

uint32_t Reader::get_list_length(size_t element_bytes) {
  const uint32_t length = get_length();
  if (length > parser_->input_bytes()) {
    throw Malformed("not valid msgpack (it is cut short)");
  }
  const size_t cost = length * element_bytes;
  expect(cost <= budget_bytes_);
  budget_bytes_ -= cost;
  return length;
}

size_t Reader::get_alternative(size_t count) {
  expect(get_length() == 2);
  return get_unsigned(count - 1);
}

void Reader::skip(size_t values) {
  for (; values > 0; --values, ++next_) {
    const Token& token = peek();
    expect(token.kind < Kind::more);
    values += token.kind == Kind::array ? token.length : 0;
  }
}

}  // namespace drover::wire
