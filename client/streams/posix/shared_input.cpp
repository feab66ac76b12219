#include "client/streams/posix/shared_input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

namespace drover::frontend {
namespace {

constexpr Bytes kMostKept = mebibytes(64);

}  // namespace

Result<os::Fd> make_pipe(os::Fd& own_end, bool is_for_input) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return os::failure("make", "a pipe");
  }
  own_end = os::Fd(ends.at(is_for_input ? 1 : 0));
  ::fcntl(own_end.get(), F_SETFL, O_NONBLOCK);
  return os::Fd(ends.at(is_for_input ? 0 : 1));
}

void SharedInput::add_reader(os::Fd target) { readers_.push_back({std::move(target)}); }

Result<os::Fd> SharedInput::add_pipe() {
  os::Fd target;
  DROVER_TRY(os::Fd source, make_pipe(target, true));
  add_reader(std::move(target));
  return source;
}

void SharedInput::add(std::string bytes) {
  has_ended_ = bytes.empty();
  if (!has_ended_) {
    kept_.count += bytes.size();
    pieces_.push_back(std::move(bytes));
  }
}

void SharedInput::write() {
  for (auto& [target, piece, offset] : readers_) {
    while (target && piece < pieces_.size()) {
      const std::string_view rest = std::string_view(pieces_[piece]).substr(offset);
      const ssize_t written = ::write(target.get(), rest.data(), rest.size());
      if (written < 0 && errno != EAGAIN) {
        target = {};
      } else if (written < std::ssize(rest)) {
        offset += static_cast<size_t>(std::max<ssize_t>(written, 0));
        break;
      }
      ++piece;
      offset = 0;
    }
  }
  std::erase_if(readers_, [&](const Reader& reader) {
    return !reader.target || (has_ended_ && reader.piece == pieces_.size());
  });
  const size_t done = readers_.empty()
                          ? pieces_.size()
                          : std::ranges::min_element(readers_, {}, &Reader::piece)->piece;
  for (size_t i = 0; i < done; ++i) {
    kept_.count -= pieces_.front().size();
    pieces_.pop_front();
  }
  for (Reader& reader : readers_) {
    reader.piece -= done;
  }
}

void SharedInput::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const Reader& reader : readers_) {
    if (reader.piece < pieces_.size()) {
      descriptors.push_back({reader.target.get(), POLLOUT, 0});
    }
  }
}

bool SharedInput::is_full() const { return kept_ >= kMostKept; }

bool SharedInput::has_room() const {
  return readers_.empty() ||
         (!is_full() && std::ranges::any_of(readers_, [&](const Reader& reader) {
           return reader.piece == pieces_.size();
         }));
}

}  // namespace drover::frontend
