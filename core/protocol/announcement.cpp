#include "core/protocol/announcement.hpp"

#include <utility>

#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

std::string to_frame(const Announcement& announcement) {
  return std::string(kWhoLeads) + encode(announcement);
}

std::optional<Announcement> announcement_in(std::string_view frame) {
  if (!frame.starts_with(kWhoLeads)) {
    return std::nullopt;
  }
  Result<Announcement> announcement = decode<Announcement>(frame.substr(kWhoLeads.size()));
  return announcement ? std::optional(std::move(*announcement)) : std::nullopt;
}

}  // namespace drover
