#include <array>

#include "dialects/pbs/commands/program.hpp"

int main(int argc, char** argv) {
  using namespace drover::frontend::pbs;
  const std::array programs = {&kQsub,    &kQstat,    &kQselect, &kQalter, &kQmove,  &kQorder,
                               &kQdel,    &kQhold,    &kQrls,    &kQsig,   &kQrerun, &kQrun,
                               &kQenable, &kQdisable, &kQstart,  &kQstop,  &kQmgr,   &kPbsnodes,
                               &kQnodes,  &kTracejob, &kPbsdsh};
  // Workflow tools look for these words to tell Torque from PBS Pro.
  const auto version = []() -> std::string {
    return emulates_pro() ? "pbs_version = PBSPro_23.06 (Drover " DROVER_VERSION ")\n"
                          : "Version: 6.1.3\nCommit: Drover " DROVER_VERSION "\n";
  };
  return drover::frontend::run_command_suite({programs, version, report_error}, argc, argv);
}
