#include "agent/steps/posix/tunnel.hpp"

#include <optional>
#include <string>

namespace drover::steps {

void Tunnel::add(os::Fd socket) {
  const uint32_t id = next_link_ += 2;
  links_.emplace(id, Link{os::BufferedSocket(std::move(socket))});
  queue_.add({id, Segment::Kind::open});
  serve(id, true);
}

void Tunnel::pump() {
  for (const uint64_t id : poller_.ready()) {
    serve(static_cast<uint32_t>(id), true);
  }
}

void Tunnel::receive(Parcel parcel) {
  for (Segment& segment : queue_.receive(std::move(parcel))) {
    on(std::move(segment));
  }
}

void Tunnel::on(Segment segment) {
  if (segment.kind == Segment::Kind::open) {
    if (auto ends = os::socket_pair()) {
      links_.emplace(segment.link, Link{os::BufferedSocket(std::move(ends->first))});
      opened_.push_back(std::move(ends->second));
    } else {
      queue_.add({segment.link, Segment::Kind::close});
    }
  }
  if (const auto found = links_.find(segment.link); found != links_.end()) {
    Link& link = found->second;
    link.socket.write(segment.bytes);
    link.credit += segment.credit;
    link.is_closed = link.is_closed || segment.kind == Segment::Kind::close;
    serve(segment.link, false);
  }
}

void Tunnel::serve(uint32_t id, bool reads) {
  const auto found = links_.find(id);
  if (found == links_.end()) {
    return;
  }
  Link& link = found->second;
  link.delivered += static_cast<uint32_t>(link.socket.flush());
  if (link.delivered >= kWindow.count / 4) {
    queue_.add({id, Segment::Kind::credit, "", std::exchange(link.delivered, 0)});
  }
  bool is_over = link.is_closed && link.socket.unsent().count == 0;
  while (reads && !link.is_closed && link.credit > 0) {
    std::optional<std::string> bytes = link.socket.read();
    is_over = !bytes;
    reads = bytes && !bytes->empty();
    if (reads) {
      link.credit -= std::ssize(*bytes);
      queue_.add({id, Segment::Kind::data, std::move(*bytes)});
    }
  }
  poller_.watch(link.socket.descriptor(), id, link.interest,
                !is_over && !link.is_closed && link.credit > 0,
                !is_over && link.socket.unsent().count > 0);
  if (is_over && !link.is_closed) {
    queue_.add({id, Segment::Kind::close});
  }
  if (is_over) {
    links_.erase(found);
  }
}

void Tunnel::close_all() {
  for (auto next = links_.begin(); next != links_.end();) {
    on({(next++)->first, Segment::Kind::close});
  }
}

}  // namespace drover::steps
