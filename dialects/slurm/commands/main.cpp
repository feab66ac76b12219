#include <array>
#include <string>
#include <string_view>

#include "dialects/slurm/commands/program.hpp"

int main(int argc, char** argv) {
  using namespace drover::frontend::slurm;
  const std::array programs = {&kSbatch,   &kSqueue, &kScancel,  &kSacct, &kSinfo,
                               &kSrun,     &kSalloc, &kScontrol, &kSeff,  &kSstat,
                               &kSacctmgr, &kSshare, &kJobShell};
  const auto version = []() -> std::string {
    return "slurm 22.05.8 (Drover " DROVER_VERSION ")\n";
  };
  std::string long_form = "--version";
  if (argc > 1 && std::string_view(argv[1]) == "-V") {
    argv[1] = long_form.data();
  }
  return drover::frontend::run_command_suite({programs, version, report_error}, argc, argv);
}
