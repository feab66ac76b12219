// The part that the programs which queue jobs through a peer's library have in common.
#pragma once

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

namespace peers {

struct Shape {
  unsigned cores;
  unsigned minutes;
};

constexpr Shape ShapeOf(unsigned long job) {
  return {.cores = static_cast<unsigned>(1 + job % 10),
          .minutes = static_cast<unsigned>(10 * (1 + job / 10 % 10))};
}

// Handles the command line "SCRIPT COUNT" by calling Client(SCRIPT).Submit once per job.
template <typename Client>
int QueueJobs(int argc, char** argv) {
  try {
    if (argc != 3) {
      throw std::invalid_argument("expected SCRIPT COUNT");
    }
    const unsigned long count = std::stoul(argv[2]);
    Client client(argv[1]);
    for (unsigned long job = 0; job < count; ++job) {
      client.Submit(ShapeOf(job));
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace peers
