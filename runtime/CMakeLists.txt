add_folder(runtime USES core os planner config storage transport actors client
  EXCLUDE runtime/gate/ runtime/upkeep/)
target_link_libraries(drover_runtime PUBLIC drover_daemon PRIVATE PkgConfig::curl PkgConfig::lua)

add_program(drover-server runtime/server_main.cpp drover_runtime)
add_program(drover-gate runtime/gate drover_daemon)
add_program(drover-store runtime/upkeep drover_runtime CLI11::CLI11)
