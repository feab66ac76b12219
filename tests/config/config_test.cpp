#include "config/server/config.hpp"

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

TEST_CASE("a mistake in the policy is named with its line and its fix") {
  const auto [text, wanted] = GENERATE(table<std::string, std::string>(
      {{"[planner]\npolicy = 'best'", "f:2: planner.policy: 'best' is not one of fcfs, easy"},
       {"[planner]\nplacement = 'nearest'", "nearest_by"},
       {"[priority]\nwait = nan", "f:2: priority.wait: expected a number"},
       {"[users.ann]\nlimits = { memory = 64 }", R"(expected a size such as "1T")"},
       {"[users.ann]\nlimits = { hosts = 1 }", "unknown key; the keys here are jobs, cores"},
       {"[users.ann]\ntarget = 5\nfloor = 1", "its own floor and ceiling"},
       {"[users.ann]\n\nqos = 'gold'", "f:3: users.ann.qos: there is no QOS 'gold'"},
       {"[accounts.a]\nparent = 'b'\n[accounts.b]\nparent = 'a'",
        "f:2: accounts.a.parent: leads back"},
       {"[queues.a]\npreempts = ['a']", "leads back"},
       {"[queues.a]\npreempts = ['b']\n[queues.b]\n[qos.x]\npreempts = ['y']\n[qos.y]",
        "f:5: qos.x.preempts: queues preempt already"},
       {"[queues.a]\ncheckpoint = 'USR1'", "as in USR1:85"},
       {"[reservations.r]\ntime_zone = 'Mars/Olympus'", "f:2: reservations.r.time_zone"},
       {"[reservations.r]\nfrom = '8am'", "not a time of day"},
       {"[reservations.r]\ndays = ['Mo']", "not a day"},
       {"[reservations.r]\nstart = '2027-02-30'", "not a date"},
       {"[reservations.r]\nstart = '2027-02-03'\nend = '2027-02-03'",
        "must end after it starts"}}));
  CHECK_THAT(parse_config(text, "f").error().message, Catch::Contains(wanted));
}

TEST_CASE("a named section takes what it does not say from that for every other") {
  const Policy policy = parse_config(
                            "[users.ann]\nlimits = { jobs = 'none' }\n[users.'*']\nlimits = { jobs "
                            "= 1, cores = [2, 3] }",
                            "f")
                            .value()
                            .policy;
  CHECK(policy.job_policy(Credential::user, "ann").limits == Limits{{{{}, {2, 3}}}});
  CHECK(policy.job_policy(Credential::user, "bob").limits == Limits{{{{1, 1}, {2, 3}}}});
}

}  // namespace drover::test
