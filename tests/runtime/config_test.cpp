#include "runtime/config.hpp"

#include <catch2/catch.hpp>

namespace drover::test {

using namespace std::chrono_literals;

TEST_CASE("the first queue in the file is the default") {
  const ServerConfig config =
      parse_config(
          "\xEF\xBB\xBFhistory = \"7d\"\r\n\r\n[queues.zoo]\r\nmax_time\t= 90\r\n"
          "[queues.ant]\r\nmax_memory = \"1.5G\"\r\n",
          "c.toml")
          .value();
  CHECK(config.history == 168h);
  CHECK(config.default_queue == "zoo");
  CHECK(config.policy.queues.at(0).max_time == 90s);
  CHECK(config.policy.queues.at(1).max_memory == mebibytes(1536));
}

TEST_CASE("configuration errors name the line and the key") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"\n[queues.a]\nmax_tim = \"1h\"", "c.toml:3: queues.a.max_tim: unknown key"},
      {"[queues.a]\nmax_time = \"soon\"", "c.toml:2: queues.a.max_time: 'soon' is not a duration"},
      {"[queues.a]\nmax_time = 01:00:00",
       "c.toml:2: queues.a.max_time: expected a duration in quotes"},
      {"[queues.a]\nmax_time = 90m", "c.toml:2: 'max_time = 90m' is not valid TOML"},
      {"[queues.a]\nmax_cores = 0", "c.toml:2: queues.a.max_cores: expected a whole number from 1"},
      {"[queues.a]\nmax_memory = 4096", "c.toml:2: queues.a.max_memory: expected a size in quotes"},
      {"[queues.a]\nmax_cores = 2\ndefault_cores = 4",
       "c.toml:3: queues.a.default_cores: is above max_cores"},
      {"[queues.\"a b\"]", "c.toml:1: queues.a b: 'a b' is not a usable name"},
      {"[queues]\nmax_cores = 2", "c.toml:1: queues: expected sections such as [queues.NAME]"},
      {"default_queue = \"b\"\n[queues.a]", "c.toml:1: default_queue: there is no queue 'b'"},
      {"lease = \"1s\"", "c.toml:1: lease: must be at least 2s"},
      {"managers = \"ann\"", "c.toml:1: managers: expected a list"},
      {"[queues.a]\nallow = [\"ann, bob\"]", "c.toml:2: queues.a.allow: 'ann, bob' names nobody"},
      {"listen = \"10.0.0.1:80\"", "c.toml:1: listen: '10.0.0.1:80' is not an address"},
      {"[licences]\nmatlab = -1", "c.toml:2: licences.matlab: expected a whole number"},
      {"[queue.a]", "c.toml:1: queue: unknown key"}};
  for (const auto& [text, message] : cases) {
    const auto config = parse_config(text, "c.toml");
    REQUIRE_FALSE(config);
    CHECK_THAT(config.error().message, Catch::StartsWith(message));
  }
}

TEST_CASE("a shared cluster has leases and refuses root unless told otherwise") {
  const ServerConfig usual = parse_config("listen = \"10.0.0.1\"", "c.toml").value();
  CHECK(usual.policy.lease == 30min);
  CHECK_FALSE(usual.allows_root);
  CHECK_FALSE(
      parse_config("listen = \"10.0.0.1\"\nlease = \"Off\"", "c.toml").value().policy.lease);
}

}  // namespace drover::test
