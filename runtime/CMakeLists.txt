add_folder(runtime USES core os planner config storage transport actors client
  EXCLUDE runtime/gate/ runtime/upkeep/)

add_program(drover-server runtime/server_main.cpp drover_daemon drover_runtime)
add_program(drover-gate runtime/gate drover_daemon drover_runtime)
add_program(drover-store runtime/upkeep drover_runtime CLI11::CLI11)
