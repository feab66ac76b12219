#include <array>
#include <string>

#include "dialects/lsf/commands/program.hpp"

int main(int argc, char** argv) {
  using namespace drover::frontend::lsf;
  const std::array programs = {&kBsub, &kBjobs, &kBkill};
  const auto version = []() -> std::string { return "Drover " DROVER_VERSION "\n"; };
  return drover::frontend::run_command_suite({programs, version, report_error}, argc, argv);
}
