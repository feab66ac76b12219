#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/fields.hpp"

namespace drover {

/// The kind of an error, for programs to act on. The dialects map these to their own exit codes.
enum class Fault : uint8_t {
  invalid,
  malformed,
  conflict,
  unsupported,
  forbidden,
  unknown_job,
  unknown_queue,
  unknown_resource,
  bad_resource,
  wrong_state,
  bad_dependency,
  over_limit,
  queue_full,
  user_queue_full,
  disk_full,
  busy,  ///< Nothing was done, so the same request may be sent again.
  unreachable,
  system,
  no_route,
  queue_closed,
  queue_denied,
  not_rerunnable,
  unauthenticated,
  unknown_name,  ///< There is no node or reservation of the name that was given.
  kCount
};

/// An expected failure. The message is for people: it names the cause and, where possible, the fix.
struct Error {
  Fault fault = Fault::invalid;
  std::string message;
  DROVER_FIELDS(fault, message)
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
tl::unexpected<Error> fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fault, fmt::format(format, std::forward<Args>(args)...)});
}

/// Puts the place of the mistake in front of the message, as in "job.sh:3: ...".
inline tl::unexpected<Error> fail_at(std::string_view place, const Error& error) {
  return fail(error.fault, "{}: {}", place, error.message);
}

}  // namespace drover

/// Returns the error of a failed Result from the enclosing function.
#define DROVER_CHECK(...)                                   \
  if (auto drover_checked = (__VA_ARGS__); !drover_checked) \
  return tl::unexpected(std::move(drover_checked.error()))

#define DROVER_JOIN_TOKENS(a, b) a##b
#define DROVER_JOIN(a, b) DROVER_JOIN_TOKENS(a, b)

/// Assigns a Result's value to `target`, which may be a declaration, or returns its error.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define DROVER_TRY(target, ...)                                                    \
  auto DROVER_JOIN(drover_tried, __LINE__) = (__VA_ARGS__);                        \
  if (!DROVER_JOIN(drover_tried, __LINE__))                                        \
    return tl::unexpected(std::move(DROVER_JOIN(drover_tried, __LINE__).error())); \
  target = std::move(*DROVER_JOIN(drover_tried, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
