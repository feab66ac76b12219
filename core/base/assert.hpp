// Assertions for programmer errors. They stay on in every build, since a scheduler that goes on
// from a broken state could lose a job. What a user, a peer or a file can cause is an Error.
#pragma once

#include <source_location>

namespace drover {

/// Writes what failed, and where, to standard error. Then it aborts the program.
[[noreturn]] void fail_assertion(const char* what,
                                 std::source_location where = std::source_location::current());

}  // namespace drover

#define DROVER_ASSERT(condition) \
  ((condition) ? void() : ::drover::fail_assertion("assertion failed: " #condition))

/// Marks code that cannot be reached, such as the end of an exhaustive switch.
#define DROVER_UNREACHABLE() ::drover::fail_assertion("unreachable code was reached")
