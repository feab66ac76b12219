#include "core/base/units.hpp"

#include <catch2/catch.hpp>

#include <utility>
#include <vector>

namespace drover::test {

using namespace std::chrono_literals;

TEST_CASE("durations read as people type them") {
  const std::vector<std::pair<const char*, Duration>> cases = {
      {"90m", 90min},          {"1:30:00", 90min},  {"1h30m", 90min},       {"1.5H", 90min},
      {" 1 h 30 min ", 90min}, {"5400", 90min},     {"90:00", 90min},       {"30:00", 30min},
      {"2:00:00:00", 48h},     {"1-12:00:00", 36h}, {"00:00:01.5", 1500ms}, {"2d", 48h},
      {"08:09", 489s},         {"250ms", 250ms},    {"100:00:00", 100h}};
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK(parse_duration(text).value() == expected);
  }
  for (const char* bad :
       {"", "m", "-5", "1h30", "1:2:3:4:5", "1::2", "1e3", "ten", "1.2.3", "1-2", "99999999999d"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_duration(bad));
  }
  CHECK(format_duration(90min) == "1h30m");
  CHECK(format_duration(49h) == "2d1h");
  CHECK(format_duration(1250ms) == "1.25s");
}

TEST_CASE("sizes read as people type them") {
  const std::vector<std::pair<const char*, Bytes>> cases = {{"1.5G", mebibytes(1536)},
                                                            {"512mb", mebibytes(512)},
                                                            {"4 GiB", mebibytes(4096)},
                                                            {"100", {100}},
                                                            {"010kb", kibibytes(10)},
                                                            {"1kw", kibibytes(8)},
                                                            {"7b", {7}}};
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK(parse_size(text).value().count == expected.count);
  }
  for (const char* bad : {"", "G", "-1G", "1,5G", "4 gigs", "1GG", "9e", "99999999999999999999"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_size(bad));
  }
  CHECK(format_size(mebibytes(1536)) == "1.5G");
}

}  // namespace drover::test
