#include "actors/system/worker_thread.hpp"

#include <utility>

namespace drover {

void WorkerThread::start(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  task_ = std::move(task);
  changed_.notify_all();
}

void WorkerThread::finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !task_; });
}

void WorkerThread::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return static_cast<bool>(task_); })) {
    lock.unlock();
    try {
      task_();
    } catch (const std::exception& error) {
      on_failure_(error);
    }
    lock.lock();
    task_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace drover
