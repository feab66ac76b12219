#include "agent/desktop/activity_probe.hpp"

#include <linux/input.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "core/base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover {
namespace {

class LinuxActivityProbe final : public ActivityProbe {
 public:
  explicit LinuxActivityProbe(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  bool has_had_input() override {
    bool has_had = false;
    std::map<std::string, Source> present;
    for (const std::string& pattern : patterns_) {
      for (const std::string& path : os::paths_matching(pattern)) {
        Source& source = present[path] = std::move(sources_[path]);
        has_had = (path.starts_with("/dev/input/") ? has_events(path, source)
                                                   : has_been_read(path, source)) ||
                  has_had;
      }
    }
    sources_ = std::move(present);
    return has_had;
  }

  /// The kernel counts the time of niced programs apart, but not that of their system calls.
  Duration others_cpu() override {
    const std::string table = os::read_file("/proc/stat", mebibytes(16)).value_or("");
    const std::vector<std::string_view> totals = words_of(cut(table, '\n').first);
    const int64_t ticks = totals.size() < 2 ? 0 : parse_integer<int64_t>(totals[1]).value_or(0);
    return Duration(std::chrono::seconds(ticks)) / ::sysconf(_SC_CLK_TCK);
  }

 private:
  struct Source {
    os::Fd device;
    std::optional<std::pair<time_t, int64_t>> last_read;
  };

  /// Every reader gets its own copy of the events. Only their kind is looked at.
  static bool has_events(const std::string& path, Source& source) {
    if (!source.device) {
      source.device = os::try_open(path, O_RDONLY | O_NONBLOCK);
    }
    bool has_any = false;
    std::array<input_event, 64> events{};
    while (true) {
      const ssize_t got = ::read(source.device.get(), events.data(), sizeof events);
      if (got <= 0) {
        source.device =
            errno == EAGAIN ? std::move(source.device) : os::Fd();  // It may have been unplugged.
        return has_any;
      }
      // Not EV_ABS, which is also how a machine's own sensors report. A touch comes with a key.
      has_any =
          has_any || std::ranges::any_of(
                         std::span(events).first(static_cast<size_t>(got) / sizeof(input_event)),
                         [](const input_event& event) {
                           return event.type == EV_KEY || event.type == EV_REL;
                         });
    }
  }

  /// A terminal's time of access is that of the last key that was typed on it.
  static bool has_been_read(const std::string& path, Source& source) {
    struct stat facts{};
    ::stat(path.c_str(), &facts);
    const std::pair<time_t, int64_t> read{facts.st_atim.tv_sec, facts.st_atim.tv_nsec};
    return std::exchange(source.last_read, read).value_or(read) != read;
  }

  std::vector<std::string> patterns_;
  std::map<std::string, Source> sources_;
};

}  // namespace

std::unique_ptr<ActivityProbe> ActivityProbe::open(const DesktopRules& rules) {
  return std::make_unique<LinuxActivityProbe>(rules.inputs);
}

}  // namespace drover
