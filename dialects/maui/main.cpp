#include <array>
#include <string>

#include "dialects/maui/program.hpp"

int main(int argc, char** argv) {
  using namespace drover::frontend::maui;
  const std::array programs = {&kShowq,    &kCheckjob,  &kChecknode, &kShowstart,
                               &kShowbf,   &kShowres,   &kSetres,    &kReleaseres,
                               &kDiagnose, &kShowstats, &kCanceljob, &kSetspri};
  const auto version = []() -> std::string {
    return "maui client version 3.3.2 (Drover " DROVER_VERSION ")\n";
  };
  return drover::frontend::run_command_suite({programs, version, report_error}, argc, argv);
}
