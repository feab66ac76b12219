#include "bench/simulated/scoreboard.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

namespace drover::bench {

Result<Scoreboard> Scoreboard::create(const os::Path& file, uint32_t jobs) {
  DROVER_TRY(const os::Fd made, os::open(file, O_RDWR | O_CREAT));
  if (::ftruncate(made.get(), static_cast<off_t>(sizeof(Totals) + (jobs * sizeof(Job)))) != 0) {
    return os::failure("write", file.native());
  }
  DROVER_TRY(Scoreboard scoreboard, open(file));
  std::construct_at(&scoreboard.totals());
  return scoreboard;
}

Result<Scoreboard> Scoreboard::open(const os::Path& file) {
  DROVER_TRY(const os::Fd opened, os::open(file, O_RDWR));
  const size_t size = std::filesystem::file_size(file);
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, opened.get(), 0);
  if (memory == MAP_FAILED) {
    return os::failure("map", file.native());
  }
  Scoreboard scoreboard;
  scoreboard.memory_ = {memory, [size](void* start) { ::munmap(start, size); }};
  scoreboard.jobs_ = {reinterpret_cast<Job*>(&scoreboard.totals() + 1),
                      (size - sizeof(Totals)) / sizeof(Job)};
  return scoreboard;
}

Scoreboard::Job& Scoreboard::job_of(const AttemptId& attempt) const {
  const uint64_t index = value_of(attempt.job.number) - 1;
  if (index >= jobs_.size()) {
    throw std::runtime_error("a simulated agent was given a job that is not the benchmark's");
  }
  return jobs_[index];
}

void Scoreboard::on_launch(const AttemptId& attempt) const {
  Job& job = job_of(attempt);
  if (job.has_ended || attempt.number <= job.attempts) {
    ++totals().repeats;
  } else if (job.attempts == 0) {
    job.started = totals().clock.elapsed();
    ++totals().started;
  }
  totals().reruns += attempt.number > 1 ? 1 : 0;
  job.attempts = attempt.number;
}

void Scoreboard::on_acknowledged(const AttemptId& attempt) const {
  job_of(attempt).has_ended = true;
  totals().last_end = totals().clock.elapsed();
  ++totals().ended;
}

void Scoreboard::on_renewal(Seconds took) const {
  std::atomic<Seconds>& slowest = totals().slowest_renewal;
  for (Seconds known = slowest; took > known && !slowest.compare_exchange_weak(known, took);) {
  }
}

}  // namespace drover::bench
