#include "bench/harness/command_timer.hpp"

#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"

namespace drover::bench {

CommandTimer::CommandTimer(const ClusterUnderTest& target, std::vector<std::string> arguments,
                           Duration interval)
    : thread_(
          [this, &target, arguments = std::move(arguments), interval](const std::stop_token& stop) {
            Stopwatch::Origin due = Stopwatch().origin();
            do {
              std::this_thread::sleep_until(due);
              outcome_ = target.drover_quietly(arguments);
              times_.push_back(Stopwatch(due).elapsed());
              due = interval > Duration(0) ? due + interval : Stopwatch().origin();
              ++runs_;
            } while (outcome_ && !stop.stop_requested());
            has_failed_ = !outcome_;
          }) {}

Result<> CommandTimer::finish(std::vector<Seconds>& times) {
  thread_.request_stop();
  thread_.join();
  times.insert(times.end(), times_.begin(), times_.end());
  return outcome_;
}

}  // namespace drover::bench
