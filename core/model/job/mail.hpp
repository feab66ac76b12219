#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"

namespace drover {

/// Says when a job's owner wants mail. An array sends mail as a whole, and never for each member.
struct Mail {
  bool on_start = false;
  bool on_end = false;
  bool on_failure = false;
  bool on_abort = false;  ///< The job was ended by something other than itself or its owner.
  bool on_requeue = false;
  std::vector<std::string> to;  ///< If this is empty, mail goes to the owner.
  DROVER_FIELDS(on_start, on_end, on_failure, on_abort, on_requeue, to)
  bool operator==(const Mail&) const = default;
};

/// Refuses anything that a mail program could take for an option, a file, a command or a header.
Result<> validate_mail_address(std::string_view address);
Result<> validate(const Mail& mail);
/// Reads "ann,bob@example.org".
Result<std::vector<std::string>> parse_recipients(std::string_view list);

}  // namespace drover
