#include "core/base/framing.hpp"

#include <catch2/catch.hpp>

#include "tests/support/random.hpp"

namespace drover::test {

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

}  // namespace drover::test
