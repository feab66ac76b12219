#include <array>
#include <string>

#include "dialects/slurm/commands/program.hpp"

int main(int argc, char** argv) {
  using namespace drover::frontend::slurm;
  const std::array programs = {&kSbatch, &kSqueue, &kScancel, &kSacct, &kSinfo, &kSrun, &kScontrol};
  const auto version = []() -> std::string {
    return "slurm 22.05.8 (Drover " DROVER_VERSION ")\n";
  };
  return drover::frontend::run_command_suite({programs, version, report_error}, argc, argv);
}
