#pragma once

#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>

#include "os/calendar.hpp"
#include "os/host.hpp"

namespace drover::test {

/// Sets TZ for as long as it lives, to a rule that needs no file of time zones.
class InCentralEurope {
 public:
  InCentralEurope() {
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    ::tzset();
  }
  InCentralEurope(const InCentralEurope&) = delete;
  InCentralEurope& operator=(const InCentralEurope&) = delete;
  ~InCentralEurope() {
    before_ ? ::setenv("TZ", before_->c_str(), 1) : ::unsetenv("TZ");
    ::tzset();
  }

 private:
  std::optional<std::string> before_ = os::variable("TZ");
};

inline Time local_moment(const char* text) {
  return os::from_local_calendar(os::read_calendar(text, "%F %R").value()).value();
}

}  // namespace drover::test
