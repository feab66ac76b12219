add_executable(drover-bench drain.cpp harness.cpp main.cpp planner_cost.cpp report.cpp workloads.cpp)
target_link_libraries(drover-bench
  PRIVATE drover_agent drover_cli drover_planner CLI11::CLI11 nlohmann_json::nlohmann_json)
