#include "client/streams/file_tree.hpp"

#include <filesystem>

#include "tests/support/sandbox.hpp"

namespace drover::test {

using frontend::Piece;

TEST_CASE("a file gets no name while a piece of it is missing") {
  const TempFolder folder;
  const auto write = [&](uint64_t offset, const char* bytes, bool is_last) {
    return frontend::write_piece(
        folder.path(), "file",
        {{1, 2}, {.offset = offset, .bytes = bytes, .mode = 0600, .is_last = is_last}});
  };
  REQUIRE(write(0, "ab", false));
  CHECK(write(4, "ef", true).error().fault == Fault::wrong_state);
  CHECK(!std::filesystem::exists(folder.path() / "file"));
  REQUIRE(write(2, "cd", false));
  REQUIRE(write(0, "ab", false));
  REQUIRE(write(4, "ef", true));
  CHECK(os::read_file(folder.path() / "file", kibibytes(1)) == "abcdef");
}

TEST_CASE("a batch of entries stays below its root and goes on past an error") {
  const TempFolder root;
  const TempFolder outside;
  const Result<> written = frontend::write_entries(
      root.path(), {{1, 2},
                    {{"link", {.kind = Piece::Kind::link, .bytes = outside.path()}},
                     {"link/file", {.bytes = "x", .mode = 0600}},
                     {"good", {.bytes = "y", .mode = 0600}}}});
  CHECK(written.error().fault == Fault::forbidden);
  CHECK(std::filesystem::is_empty(outside.path()));
  CHECK(os::read_file(root.path() / "good", kibibytes(1)) == "y");
}

}  // namespace drover::test
