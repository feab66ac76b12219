#pragma once

#include <functional>

namespace drover {

/// Runs one task at a time beside its caller. The server gives it a thread, and the simulation runs
/// its task at some later step.
class Worker {
 public:
  virtual ~Worker() = default;

  /// The task before must have finished.
  virtual void start(std::function<void()> task) = 0;
  /// Returns once the latest task has finished.
  virtual void finish() = 0;
};

}  // namespace drover
