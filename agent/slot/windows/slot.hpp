#pragma once

#include "agent/slot/assignment.hpp"
#include "core/base/framing.hpp"
#include "core/base/limits.hpp"
#include "os/windows/win32.hpp"

namespace drover {

/// A folder in the spool, through which an agent and a supervisor talk. Its files outlast both
/// processes, so neither needs the other to be running.
struct SlotFolder {
  os::Path path;

  /// This file holds the assignment, followed by each later order. It exists until the result is
  /// acknowledged.
  [[nodiscard]] os::Path orders() const { return path / "orders"; }
  [[nodiscard]] os::Path result() const { return path / "result"; }
  /// This file holds the supervisor's latest sample, until the agent has taken it.
  [[nodiscard]] os::Path sample() const { return path / "sample"; }

  /// Opens a file that only one holder can have open. The agent opens it and passes it to the
  /// supervisor, so a later call fails for as long as that supervisor lives.
  [[nodiscard]] os::Handle claim() const {
    return os::Handle(::CreateFileW((path / "claim").c_str(), GENERIC_WRITE, 0, nullptr,
                                    OPEN_ALWAYS, 0, nullptr));
  }
};

/// Reads a slot's orders as they are added.
class OrderReader {
 public:
  explicit OrderReader(const SlotFolder& slot) : file_(os::try_open(slot.orders(), O_RDONLY)) {}

  std::optional<ToSupervisor> next() {
    while (true) {
      if (const auto frame = frames_.next().value_or(std::nullopt)) {
        Result<ToSupervisor> order = decode<ToSupervisor>(*frame);
        return order ? std::optional(std::move(*order)) : std::nullopt;
      }
      const std::string bytes =
          file_ ? os::read_at(file_, offset_, kibibytes(16).count).value_or("") : "";
      if (bytes.empty()) {
        return std::nullopt;
      }
      offset_ += bytes.size();
      frames_.feed(bytes);
    }
  }

  /// Reads the first order, which is the assignment.
  std::optional<Assignment> assignment() {
    auto order = next();
    auto* first = order ? std::get_if<Assignment>(&*order) : nullptr;
    return first == nullptr ? std::nullopt : std::optional(std::move(*first));
  }

 private:
  os::Fd file_;
  uint64_t offset_ = 0;
  FrameReader frames_{limits::kRequest};
};

/// How often each side looks at the other's files.
inline constexpr Duration kSlotPollInterval{100};

/// `drover-supervisor --watch EVENT` sets the named event at each input in its session.
inline constexpr std::string_view kWatchVerb = "--watch";

}  // namespace drover
