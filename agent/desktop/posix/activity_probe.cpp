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

  /// Reads only the "user" column. The kernel leaves niced programs, and so jobs, out of that
  /// column, but counts their system calls together with everyone else's.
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

  /// Every reader of an input device gets its own copy of the events, so this takes none from the
  /// owner. It looks only at their kind, and never at which key was pressed.
  static bool has_events(const std::string& path, Source& source) {
    if (!source.device) {
      source.device = os::try_open(path, O_RDONLY | O_NONBLOCK);
    }
    bool has_any = false;
    std::array<input_event, 64> events{};
    while (true) {
      const ssize_t got = ::read(source.device.get(), events.data(), sizeof events);
      if (got <= 0) {
        // The device may have been unplugged, so it is opened again after an error.
        source.device = errno == EAGAIN ? std::move(source.device) : os::Fd();
        return has_any;
      }
      // EV_ABS is left out, because the machine's own sensors report that way too. A touch screen
      // is still noticed, since a touch comes with a key event.
      has_any =
          has_any || std::ranges::any_of(
                         std::span(events).first(static_cast<size_t>(got) / sizeof(input_event)),
                         [](const input_event& event) {
                           return event.type == EV_KEY || event.type == EV_REL;
                         });
    }
  }

  /// A terminal's access time is the time at which the last key was typed on it.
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
