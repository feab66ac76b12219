// Stores and other hosts depend on the exact bytes of the encoding. The bytes here were written by
// an earlier encoder, and must never be regenerated from the present one.

#include <catch2/catch.hpp>

#include "core/base/text.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/status/state.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover::test {
namespace {

struct NoFields {};

/// Has a field for each rule of the encoding, and a value on each side of every change of width.
struct EveryKind {
  std::vector<uint64_t> naturals = {0,      127,    128,        255,         256,
                                    65'535, 65'536, UINT32_MAX, 1ULL << 32U, UINT64_MAX};
  std::vector<int64_t> integers = {0,        200,  INT64_MAX, -1,      -32,       -33,
                                   -128,     -129, -32'768,   -32'769, INT32_MIN, INT32_MIN - 1LL,
                                   INT64_MIN};
  std::vector<double> reals = {0, -0.0, 1, -3, 0.5, 0x1p64};
  std::array<bool, 2> flags = {false, true};
  std::vector<std::string> texts = {"", "a\xFF"};
  std::vector<std::optional<State>> states = {std::nullopt, State::running};
  std::vector<std::variant<NoFields, Bytes>> variants = {NoFields{}, Bytes{7}};
  Time time{Duration(1'790'000'000'000)};
  Duration duration{-1000};
  std::vector<JobNumber> long_list = std::vector<JobNumber>(16);
  DROVER_FIELDS(naturals, integers, reals, flags, texts, states, variants, time, duration,
                long_list)
};

std::string bytes_of_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    bytes += static_cast<char>(parse_integer<uint8_t>(hex.substr(0, 2), 16).value());
  }
  return bytes;
}

}  // namespace

TEST_CASE("every kind of value has the bytes that it was released with") {
  const std::string released = bytes_of_hex(
      "9a9a007fcc80ccffcd0100cdffffce00010000ceffffffffcf0000000100000000cfffffffffffffffff9d00"
      "ccc8cf7fffffffffffffffffe0d0dfd080d1ff7fd18000d2ffff7fffd280000000d3ffffffff7fffffffd380"
      "0000000000000096cb0000000000000000cb8000000000000000cb3ff0000000000000cbc008000000000000"
      "cb3fe0000000000000cb43f000000000000092c2c392c400c40261ff92c0039292009092019107cf000001a0"
      "c4506c00d1fc18dc001000000000000000000000000000000000");
  CHECK(encode(EveryKind{}) == released);
  CHECK(encode(decode<EveryKind>(released).value()) == released);
}

TEST_CASE("the length of a text or a list has the bytes that it was released with") {
  const auto [length, text_start, list_start] =
      GENERATE(table<size_t, const char*, const char*>({{255, "c4ff", "dc00ff"},
                                                        {256, "c50100", "dc0100"},
                                                        {65'535, "c5ffff", "dcffff"},
                                                        {65'536, "c600010000", "dd00010000"}}));
  CAPTURE(length);
  CHECK(encode(std::string(length, 'x')) == bytes_of_hex(text_start) + std::string(length, 'x'));
  CHECK(encode(std::vector<int>(length)) == bytes_of_hex(list_start) + std::string(length, '\0'));
}

TEST_CASE("a job's stored definition still means the same") {
  const std::string stored = bytes_of_hex(
      "99ce0001e240c403616e6ecf000001a0c4506c00dc001ac405736c656570c4056261746368c40095909192c4"
      "05636f7265730190c2c2ce0036ee80c0cd138800c2c0c09000c3dc0016c092c405736c656570c40431303030"
      "92cf1234567812345678cf8765432187654321c0c40e2f686f6d652f616e6e2f776f726bc41e2f686f6d652f"
      "616e6e2f776f726b2f7b6e616d657d2e7b69647d2e6f7574c01200c0c0c40864726f7665723a209090c2c2c2"
      "c2c290c4009493c2c2c093c2c2c0c0c290c403616e6ec400c400c0c0c0c0c096c2c2c2c2c290c2c4066c6f67"
      "696e31ce0001e078ce00061a8000c0");
  const JobDefinition job{
      .number = JobNumber{123'456},
      .owner = "ann",
      .submitted = Time(Duration(1'790'000'000'000)),
      .spec = {.name = "sleep",
               .queue = "batch",
               .resources = {.job_wide = {{"cores", 1}}},
               .time_limit = std::chrono::hours(1),
               .grace = std::chrono::seconds(5),
               .command = {.arguments = {"sleep", "1000"},
                           .environment = {0x1234567812345678, 0x8765432187654321},
                           .directory = "/home/ann/work",
                           .output = "/home/ann/work/{name}.{id}.out",
                           .umask = 022,
                           .notice_prefix = "drover: "},
               .group = "ann"},
      .submit_host = "login1",
      .first_of_submission = JobNumber{123'000},
      .first_event = 400'000};
  CHECK(encode(decode<JobDefinition>(stored).value()) == encode(job));
}

}  // namespace drover::test
