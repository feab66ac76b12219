add_folder(runtime USES core os planner config storage transport actors client)
target_link_libraries(drover_runtime PRIVATE CLI11::CLI11)

add_program(drover-server runtime/server_main.cpp drover_daemon drover_runtime)
add_program(drover-gate runtime/gate/gate_main.cpp drover_daemon drover_runtime)
add_program(drover-store runtime/upkeep/main.cpp drover_runtime)
