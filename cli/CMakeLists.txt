add_folder(cli USES core os planner config transport client dialects EXCLUDE cli/doctor/ cli/sim/)

if(WIN32)
  add_program(drover cli/windows/main.cpp drover_cli)
else()
  add_program(drover cli/posix/main.cpp drover_quick_client drover_cli)
  add_program(drover-doctor cli/doctor drover_cli)
  add_program(drover-sim cli/sim drover_cli)
endif()
