#include "client/text/check_choice.hpp"

#include "core/base/text.hpp"

namespace drover::frontend {

Result<> check_choice(std::string_view value, std::string_view blank_separated) {
  if (!is_one_of(value, blank_separated)) {
    return fail(Fault::invalid, "{} is not one of: {}", quote(value), blank_separated);
  }
  return {};
}

}  // namespace drover::frontend
