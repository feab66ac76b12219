#pragma once

#include "core/model/job/command.hpp"

namespace drover {

/// Calls `visit` with each template of a path in the command.
template <class Visit>
void for_each_path(Command& command, const Visit& visit) {
  visit(command.directory);
  visit(command.output);
  visit(command.input);
  visit(command.prologue);
  visit(command.epilogue);
  if (command.error) {
    visit(*command.error);
  }
  for (std::vector<Transfer>* transfers : {&command.stage_in, &command.stage_out}) {
    for (Transfer& transfer : *transfers) {
      visit(transfer.on_node);
      visit(transfer.on_submit_host);
    }
  }
}

}  // namespace drover
