#include "core/protocol/codec/wire.hpp"

#include <limits>

#include "core/protocol/codec/wire_reader.hpp"

namespace drover {

std::optional<size_t> peek_alternative(std::string_view bytes) {
  size_t index = 0;
  const Result<> read = wire::Reader::read(
      bytes, wire::Reader::Extent::start,
      [](wire::Reader& reader, void* target) {
        *static_cast<size_t*>(target) = reader.get_alternative(std::numeric_limits<size_t>::max());
      },
      &index);
  return read ? std::optional(index) : std::nullopt;
}

}  // namespace drover
