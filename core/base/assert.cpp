#include "core/base/assert.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace drover {

void fail_assertion(const char* what, std::source_location where) {
  fmt::print(stderr, "{}:{}: {}, in {}. This is a fault in Drover; please report it.\n",
             where.file_name(), where.line(), what, where.function_name());
  std::abort();
}

}  // namespace drover
