#include <catch2/catch.hpp>

#include "core/protocol/client_protocol.hpp"
#include "core/protocol/codec/wire_bulk.hpp"
#include "tests/support/random.hpp"

namespace drover::test {
namespace {

using namespace std::string_literals;

Request sample_request() {
  JobSpec spec{.name = "bytes \xFF\0 stay"s,
               .time_limit = Duration(60'000),
               .priority = -5,
               .array = parse_array("1-9:2%3").value(),
               .dependencies = {{Condition::ended, {JobNumber{4}, 2}}},
               .command = {.arguments = {"echo", ""}, .directory = "/", .output = "/dev/null"}};
  spec.resources.set_total(kCores, 4);
  return Submit{{spec, spec}, {{{1, 2}, "#!/bin/sh\n"}}};
}

}  // namespace

TEST_CASE("a message comes back as it went") {
  const std::string bytes = encode(sample_request());
  const Request request = decode<Request>(bytes).value();
  CHECK(encode(request) == bytes);
  const JobSpec& spec = std::get<Submit>(request).jobs.at(1);
  CHECK(spec.name == "bytes \xFF\0 stay"s);
  CHECK(spec.priority == -5);
  CHECK(spec.size() == 5);
}

TEST_CASE("the encoding is the documented one") {
  CHECK(encode(Request(Explain{{JobNumber{12}, 3}})) == "\x92\x05\x91\x92\x0C\x03");
}

TEST_CASE("unknown trailing fields are ignored and missing ones take their defaults") {
  CHECK(std::get<Explain>(decode<Request>("\x92\x05\x92\x93\x0C\x03\xC3\xA1x").value()).job ==
        JobId{JobNumber{12}, 3});
  CHECK(std::get<Explain>(decode<Request>("\x92\x05\x91\x91\x0C").value()).job ==
        JobId{JobNumber{12}});
}

TEST_CASE("values outside a variant or an enumeration are refused") {
  CHECK_FALSE(decode<Request>("\x92\x63\x90"));
  CHECK(decode<Request>("\x92\x01\x91\x02"));
  CHECK_FALSE(decode<Request>("\x92\x01\x91\x7f"));
}

TEST_CASE("a small message cannot claim much memory") {
  CHECK_FALSE(decode<Request>("\x92\x00\x91\xDD\xFF\xFF\xFF\xFF"s));
  CHECK_FALSE(decode<Request>("\x92\x00\x91\xDC\xFF\xFF"s + std::string(0xFFFF, '\x90')));
  CHECK_FALSE(decode<Request>(std::string(100'000, '\x91')));
}

TEST_CASE("damaged messages are refused or decode to something that can be checked") {
  Random random(1);
  const std::string sound = encode(sample_request());
  size_t refusals = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = sound;
    *random.pick(bytes) = static_cast<char>(random.between(0, 255));
    if (const auto request = decode<Request>(bytes); !request) {
      REQUIRE(request.error().fault == Fault::malformed);
      ++refusals;
    } else if (const auto* submit = std::get_if<Submit>(&*request)) {
      for (const JobSpec& spec : submit->jobs) {
        REQUIRE((!validate(spec) || spec.size() > 0));
      }
    }
  }
  CHECK(refusals > 1000);
  for (size_t length = 0; length < sound.size(); ++length) {
    REQUIRE_FALSE(decode<Request>(sound.substr(0, length)));
  }
}

TEST_CASE("a number that its field cannot hold is refused") {
  CHECK(decode<Request>("\x92\x05\x91\x92\x0C\xCE\xFF\xFF\xFF\xFF"));
  CHECK_FALSE(decode<Request>("\x92\x05\x91\x92\x0C\xCF\0\0\0\x01\0\0\0\0"s));
  CHECK_FALSE(decode<Request>("\x92\x05\x91\x92\x0C\xFF"));
  CHECK_FALSE(decode<Request>("\x92\x05\x91\x92\x0C\xCA\0\0\0\0"s));
}

TEST_CASE("decoding into a used record leaves nothing of the old one") {
  const JobDefinition full{
      .owner = "ann", .spec = std::get<Submit>(sample_request()).jobs.at(0), .revision = 3};
  for (const std::string& bytes :
       {encode(JobDefinition{}), "\x90"s, "\x94\x07\xC4\0\0\x91\xC4\x01x"s}) {
    JobDefinition reused = full;
    REQUIRE(decode_into(bytes, reused));
    CHECK(encode(reused) == encode(decode<JobDefinition>(bytes).value()));
  }
}

TEST_CASE("every kind of value is refused when cut short, in a known field or an unknown one") {
  for (const std::string& start :
       {"\x92\x05\x91\x92"s, "\x92\x05\x91\x93\x0C\xC0"s, "\x92\x07\x92\0"s}) {
    for (int first = 0; first <= UINT8_MAX; ++first) {
      size_t accepted = 0;
      for (size_t following = 0; following < 40; ++following) {
        accepted += decode<Request>(start + static_cast<char>(first) + std::string(following, '\1'))
                        ? 1
                        : 0;
      }
      REQUIRE(accepted <= 1);
    }
  }
}

TEST_CASE("a message reads the same wherever the parser's window ends in it") {
  for (size_t length = 0; length < 1100; ++length) {
    const JobDefinition job{.owner = std::string(length, 'x'),
                            .spec = std::get<Submit>(sample_request()).jobs.at(0)};
    const std::string bytes = encode(job);
    REQUIRE(encode(decode<JobDefinition>(bytes).value()) == bytes);
    REQUIRE(decode_start<JobOwnership>(bytes).value().owner == job.owner);
    REQUIRE_FALSE(decode<JobDefinition>(bytes + '\0'));
    REQUIRE_FALSE(decode<JobDefinition>(bytes.substr(0, bytes.size() - 1)));
  }
}

TEST_CASE("an unknown field may be long, but not deeply nested, a map or an extension") {
  const auto with_unknown = [](const std::string& field) {
    return decode<Request>("\x92\x05\x92\x91\x0C" + field);
  };
  CHECK(with_unknown("\xDC\x10\x00"s + std::string(4096, '\xC0')));
  CHECK(with_unknown(std::string(20, '\x91') + '\xC0'));
  CHECK_FALSE(with_unknown(std::string(40, '\x91') + '\xC0'));
  CHECK_FALSE(with_unknown("\x80"));
  CHECK_FALSE(with_unknown("\xD4\x01\x01"));
}

TEST_CASE("an alternative is found from the first bytes in any format of integer") {
  CHECK(peek_alternative("\x92\x05") == 5);
  CHECK(peek_alternative("\x92\xD1\0\x05\xC1"s) == 5);
  CHECK_FALSE(peek_alternative("\x92\xFF"));
  CHECK_FALSE(peek_alternative("\x91\x05"));
  CHECK_FALSE(peek_alternative(""));
}

TEST_CASE("a decoder that skips repeats follows every change and forgets a damaged record") {
  const std::string queued = encode(JobStatus{});
  const std::string running = encode(JobStatus{.state = State::running});
  RepeatDecoder<JobStatus> decoder;
  CHECK_FALSE(decoder.decode(""));
  for (const std::string& bytes : {running, running, queued, running}) {
    REQUIRE(decoder.decode(bytes));
    CHECK(encode(decoder.value()) == bytes);
  }
  CHECK_FALSE(decoder.decode(queued.substr(0, queued.size() - 1)));
  REQUIRE(decoder.decode(running));
  CHECK(decoder.value().state == State::running);
}

}  // namespace drover::test
