#include <catch2/catch.hpp>

#include <set>

#include "core/base/framing.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/array.hpp"
#include "core/model/job/placeholders.hpp"
#include "tests/support/random.hpp"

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

TEST_CASE("job ids name a job or an array or a member") {
  CHECK(parse_job_id("12").value() == JobId{JobNumber{12}});
  CHECK(parse_job_id("12[]").value() == JobId{JobNumber{12}});
  CHECK(parse_job_id("12[0]").value() == JobId{JobNumber{12}, 0});
  for (const char* bad : {"", "x", "12[", "12[3", "12[3]4", "-1", "12[-1]", "[3]"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_job_id(bad));
  }
}

TEST_CASE("any list of ranges means the union of its indexes") {
  const uint32_t seed = GENERATE(range(0U, 200U));
  Random random(seed);
  std::vector<std::string> parts;
  std::set<MemberIndex> expected;
  for (uint32_t i = random.between(1, 4); i > 0; --i) {
    const uint32_t first = random.between(0, 40);
    const uint32_t last = first + random.between(0, 20);
    const uint32_t step = random.between(1, 5);
    parts.push_back(fmt::format("{}-{}:{}", first, last, step));
    for (uint32_t index = first; index <= last; index += step) {
      expected.insert(index);
    }
  }
  const std::string text = join(parts, ",");
  CAPTURE(text);
  const ArraySpec array = parse_array(text).value();
  CHECK(array.indexes.size() == expected.size());
  CHECK(parse_array(to_string(array)).value().indexes.ranges == array.indexes.ranges);
  for (MemberIndex index = 0; index < 70; ++index) {
    const auto next = expected.lower_bound(index);
    REQUIRE(array.indexes.first_from(index) ==
            (next == expected.end() ? std::nullopt : std::optional(*next)));
  }
}

TEST_CASE("bad arrays are refused") {
  for (const char* bad :
       {"", "5-1", "1-5:0", "1-5%0", "1-5%", "a-b", "1,,2", "-3", "0-10000000", "4294967295"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_array(bad));
  }
}

TEST_CASE("templates fill placeholders and leave literal text alone") {
  const Placeholders values{.attempt = {{JobNumber{7}, 3}, 1}, .name = "a/b"};
  CHECK(fill_path("{name}-{job}-{index}.{id}", values) == "a_b-7-3.7[3]");
  CHECK(fill_template(literal_template("/odd/{job}/{{x}"), values) == "/odd/{job}/{{x}");
  CHECK_FALSE(uses_placeholder(literal_template("{index}"), "index"));
  CHECK_FALSE(validate_template("{jobid}"));
  CHECK_FALSE(validate_template("{job"));
}

TEST_CASE("control characters are spelt out") {
  CHECK(printable("a\x1b[31m\n\xC2\x9B\xC3\xA9") == "a\\x1b[31m\\x0a\\u009b\xC3\xA9");
}

TEST_CASE("resource totals cannot wrap around") {
  const ResourceRequest request{.chunks = {{1U << 31U, {{"memory", uint64_t{1} << 33U}}}}};
  CHECK(request.total(kMemory).value() > limits::kAmount);
}

TEST_CASE("frames survive any splitting of the stream") {
  Random random(GENERATE(range(0U, 50U)));
  std::vector<std::string> sent;
  std::string stream;
  for (int i = 0; i < 20; ++i) {
    stream += framed(sent.emplace_back(random.between(0, 300), static_cast<char>(i)));
  }
  FrameReader reader({300});
  std::vector<std::string> received;
  for (size_t at = 0, length = 0; at < stream.size(); at += length) {
    length = random.between(1, 400);
    reader.feed(std::string_view(stream).substr(at, length));
    while (const auto frame = reader.next().value()) {
      received.emplace_back(*frame);
    }
  }
  CHECK(received == sent);
  reader.feed(framed(std::string(301, 'x')).substr(0, 4));
  CHECK_FALSE(reader.next());
}

TEST_CASE("a large array's ranges may overlap unless they have steps") {
  CHECK(to_string(parse_array("9197080-9197090,20-9197088,176,30-90:7,3").value()) ==
        "3,20-9197090");
  CHECK_FALSE(parse_array("0-4000000:2,1-4000001:2"));
}

}  // namespace drover::test
