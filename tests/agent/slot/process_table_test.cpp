#include "agent/slot/posix/process_table.hpp"

#include <catch2/catch.hpp>

namespace drover::test {

TEST_CASE("memory is measured on a kernel without Pss_Anon too") {
  constexpr std::string_view kStatus =
      "RssAnon:\t  900 kB\nRssFile:\t 5000 kB\nRssShmem:\t 100 kB\n";
  CHECK(proportional_memory("Pss: 3000 kB\nPss_Anon: 450 kB\nPss_Shmem: 50 kB\n", kStatus) ==
        kibibytes(500));
  CHECK(proportional_memory("Rss: 6000 kB\nPss: 3000 kB\n", kStatus) == kibibytes(1000));
  CHECK(proportional_memory("Rss: 6000 kB\nPss: 600 kB\n", kStatus) == kibibytes(600));
  CHECK(proportional_memory("", kStatus) == kibibytes(1000));
}

}  // namespace drover::test
