#include "storage/log_tail.hpp"

#include <fcntl.h>

#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "os/files.hpp"

namespace drover {
namespace {

// A log is made of blocks, and no record crosses their edges. A record has a checksum, a length and
// a type, and then its data. The first record of a commit starts with the sequence number.
constexpr size_t kBlockBytes = 32'768;
constexpr size_t kLengthOffset = 4;
constexpr size_t kTypeOffset = 6;
constexpr size_t kHeaderBytes = 7;
constexpr char kWholeCommit = 1;
constexpr char kFirstPart = 2;

template <class Number>
Number number_at(std::string_view bytes, size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  Number number{};
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

/// CRC-32C, masked as RocksDB stores it. The library does not export its own.
uint32_t checksum_of(std::string_view bytes) {
  constexpr uint32_t kPolynomial = 0x82F63B78;
  constexpr uint32_t kMask = 0xA282EAD8;
  uint32_t sum = UINT32_MAX;
  for (const unsigned char byte : bytes) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit) {
      sum = (sum >> 1U) ^ ((sum & 1U) * kPolynomial);
    }
  }
  return std::rotr(~sum, 15) + kMask;
}

/// Tries every offset, since damage may have hidden where the records start.
bool block_has_commit_after(std::string_view block, uint64_t sequence) {
  constexpr uint64_t kMostChanges = uint64_t{1} << 32U;
  for (; block.size() >= kHeaderBytes + sizeof sequence; block.remove_prefix(1)) {
    if (block[kTypeOffset] != kWholeCommit && block[kTypeOffset] != kFirstPart) {
      continue;
    }
    const size_t length = number_at<uint16_t>(block, kLengthOffset);
    const auto first = number_at<uint64_t>(block, kHeaderBytes);
    if (first > sequence && first - sequence < kMostChanges && length >= sizeof first &&
        kHeaderBytes + length <= block.size() &&
        number_at<uint32_t>(block, 0) == checksum_of(block.substr(kTypeOffset, length + 1))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Result<bool> has_commit_after(const std::filesystem::path& folder, uint64_t sequence) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".log") {
      continue;
    }
    DROVER_TRY(const os::Fd log, os::open(entry.path(), O_RDONLY));
    const uint64_t size = os::facts_of(log).size;
    for (uint64_t offset = 0; offset < size; offset += kBlockBytes) {
      const std::optional<std::string> block = os::read_at(log, offset, kBlockBytes);
      if (!block) {
        return os::failure("read", entry.path().native());
      }
      if (block_has_commit_after(*block, sequence)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace drover
