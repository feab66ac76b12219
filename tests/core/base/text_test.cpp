#include "core/base/text.hpp"

#include <catch2/catch.hpp>

namespace drover::test {

TEST_CASE("control characters are spelt out") {
  CHECK(printable("a\x1b[31m\n\xC2\x9B\xC3\xA9") == "a\\x1b[31m\\x0a\\u009b\xC3\xA9");
}

}  // namespace drover::test
