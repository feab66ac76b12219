#include "dialects/lsf/commands/program.hpp"

#include <cstdio>

#include "client/text/terminal.hpp"

namespace drover::frontend::lsf {

int report_error(const Error& error) {
  report(error.message);
  return kFailure;
}

int print_failure(const std::string& line) {
  std::fflush(stdout);
  std::fputs((line + "\n").c_str(), stderr);
  return kFailure;
}

}  // namespace drover::frontend::lsf
