#include "agent/steps/parcel_queue.hpp"

#include <utility>

#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(steps::TunnelCall);
DROVER_WIRE_TYPE(steps::TunnelReply);

}  // namespace drover

namespace drover::steps {

Parcel ParcelQueue::parcel() const {
  constexpr Bytes kFull = kibibytes(256);
  Parcel parcel{received_, confirmed_};
  for (Bytes size; parcel.segments.size() < unconfirmed_.size() && size < kFull;) {
    const Segment& next = unconfirmed_[parcel.segments.size()];
    size.count += parcel.segments.emplace_back(next).bytes.size() + sizeof(Segment);
  }
  return parcel;
}

std::vector<Segment> ParcelQueue::receive(Parcel parcel) {
  for (; confirmed_ < parcel.received && !unconfirmed_.empty(); ++confirmed_) {
    unconfirmed_.pop_front();
  }
  std::vector<Segment> fresh;
  for (Segment& segment : parcel.segments) {
    if (parcel.first++ == received_) {
      ++received_;
      fresh.push_back(std::move(segment));
    }
  }
  return fresh;
}

}  // namespace drover::steps
