#include "core/model/common/constraint.hpp"

#include <catch2/catch.hpp>

#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "tests/support/random.hpp"

namespace drover::test {
namespace {

NodeRecord gpu_node() {
  NodeRecord node{.name = "gpu07",
                  .capacity = {16, mebibytes(65'536)},
                  .facts = {.system = "linux",
                            .architecture = "x86_64",
                            .properties = {"fast", "capability=8.0", "Rack=b2"},
                            .disk = mebibytes(1024),
                            .distribution = "debian",
                            .distribution_version = "12"}};
  node.capacity.add("gpus:a100", 2);
  return node;
}

}  // namespace

TEST_CASE("a node meets exactly the constraints that describe it") {
  const NodeRecord node = gpu_node();
  for (const std::string_view met : words_of("fast gpu07 gpu07.example.org slow|fast !slow "
                                             "(slow|fast)&!gpu01 slow&none|fast [slow|fast] "
                                             "gpu* GPU0[5-9] gpu0[!1-3] f?st host=gpu07 "
                                             "host=gpu*.example.org host!=fast os=LINUX arch=x86* "
                                             "os_id=debian os_version>=11 memory>=64G memory<65G "
                                             "cores=16 gpus>=2 gpus:a100>1 gpus:v100=0 "
                                             "disk>=1G capability>=7.5 capability=8 rack=B* rack=* "
                                             "fast=true gpu_type=A100 speed=fast")) {
    CAPTURE(met);
    CHECK(validate_constraint(met));
    CHECK(node.is(met));
  }
  for (const std::string_view unmet : words_of(
           "slow Fast gpu0 !fast slow&fast slow&(none|fast) !(slow|fast) gpu0[1-3] host=fast "
           "host=*.org "
           "os=windows memory>64G cores!=16 gpus>2 disk>=2G capability>8 rack=fast shelf=* shelf<3 "
           "gpu_type=v100 a100")) {
    CAPTURE(unmet);
    CHECK(validate_constraint(unmet));
    CHECK_FALSE(node.is(unmet));
  }
}

TEST_CASE("a malformed constraint is refused, and no node meets it") {
  const std::string text =
      GENERATE(as<std::string>(), "", "fast|", "(fast", "fast)", "fast slow", "fast,slow",
               "memory>=lots", "cores=", "[fast", "[fast]&fast", "fast[1", "fast\n",
               std::string(40, '!') + "fast", std::string(60'000, '('));
  CAPTURE(text.substr(0, 50));
  CHECK_FALSE(validate_constraint(text));
  CHECK_FALSE(gpu_node().is(text));
}

TEST_CASE("a disk's constraint keeps the exact size") {
  CHECK(disk_constraint(mebibytes(2048)) == "disk>=2G");
  CHECK(gpu_node().is(disk_constraint(mebibytes(1024))));
  CHECK_FALSE(gpu_node().is(disk_constraint({mebibytes(1024).count + 1})));
}

TEST_CASE("any text can be judged, and negating a valid constraint reverses it") {
  const NodeRecord node = gpu_node();
  const std::vector<std::string> pieces = {"fast", "slow", "|", "&",     "!",  "(", ")",
                                           "[",    "]",    "*", "cores", ">=", "4", "="};
  Random random(1);
  int valid = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (uint32_t length = random.between(1, 7); length > 0; --length) {
      text += *random.pick(pieces);
    }
    CAPTURE(text);
    const bool is_met = node.is(text);
    if (validate_constraint(text) && !is_shared_choice(text)) {
      ++valid;
      REQUIRE(node.is("!(" + text + ")") != is_met);
    }
  }
  CHECK(valid > 1000);
}

TEST_CASE("a constraint in brackets gives a job nodes of one kind") {
  FitChecker checker({});
  for (const auto& [name, kind] : {std::pair("n1", "old"), {"n2", "new"}, {"n3", "new"}}) {
    checker.set({.name = name, .facts = {.properties = {kind}}}, {4});
  }
  const auto job = [](uint32_t nodes, const char* constraint) {
    return Footprint{{{.count = nodes, .each = {1}, .properties = {constraint}}}};
  };
  CHECK(checker.has_room_for(job(3, "old|new")));
  CHECK(checker.has_room_for(job(2, "[old|new]")));
  CHECK_FALSE(checker.has_room_for(job(3, "[old|new]")));
  CHECK(checker.shortfall(job(3, "[old|new]")) == "too few nodes of one kind have that much");
  CHECK(checker.shortfall(job(1, "a|b")) == "no node meets the constraint a|b");
  CHECK_THAT(checker.shortfall(job(1, "agent_revision>=1")), Catch::Contains("earlier release"));
}

}  // namespace drover::test
