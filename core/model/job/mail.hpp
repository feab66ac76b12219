#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"

namespace drover {

/// When a job's owner wants mail. An array sends it as a whole, never for each member.
struct Mail {
  bool on_start = false;
  bool on_end = false;
  bool on_failure = false;
  bool on_abort = false;  ///< An end that was the doing of neither the job nor its owner.
  bool on_requeue = false;
  std::vector<std::string> to;  ///< Empty: the owner.
  DROVER_FIELDS(on_start, on_end, on_failure, on_abort, on_requeue, to)
  bool operator==(const Mail&) const = default;
};

/// Refuses all that a mail program could take for an option, a file, a command or a header.
Result<> validate_mail_address(std::string_view address);
Result<> validate(const Mail& mail);
/// Reads "ann,bob@example.org".
Result<std::vector<std::string>> parse_recipients(std::string_view list);

}  // namespace drover
