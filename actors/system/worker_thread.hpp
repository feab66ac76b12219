#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "actors/journal/worker.hpp"

namespace drover {

class WorkerThread final : public Worker {
 public:
  /// `on_failure` is called on the thread if an exception leaves a task.
  explicit WorkerThread(std::function<void(const std::exception&)> on_failure)
      : on_failure_(std::move(on_failure)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void start(std::function<void()> task) override;
  void finish() override;

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<void()> task_;  ///< It stays set while it runs.
  std::function<void(const std::exception&)> on_failure_;
  std::jthread thread_;
};

}  // namespace drover
