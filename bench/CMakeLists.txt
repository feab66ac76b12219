add_executable(drover-bench
  arrivals.cpp bulk.cpp crowd.cpp fleet.cpp harness.cpp main.cpp onlooker.cpp planner_cost.cpp
  real_venue.cpp report.cpp scale.cpp scenario.cpp scoreboard.cpp simulated_agents.cpp
  simulated_venue.cpp stage.cpp suite.cpp trial.cpp trial_report.cpp workloads.cpp)
target_link_libraries(drover-bench PRIVATE drover_agent drover_logs drover_slot pugixml::pugixml)

add_library(drover-slow-disk MODULE slow_disk.cpp)
set_target_properties(drover-slow-disk PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COMPILE_OPTIONS "" LINK_OPTIONS "")
add_dependencies(drover-bench drover-slow-disk)
