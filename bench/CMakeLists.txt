add_executable(drover-bench drain.cpp harness.cpp main.cpp report.cpp workloads.cpp)
target_link_libraries(drover-bench
  PRIVATE drover_agent drover_cli CLI11::CLI11 nlohmann_json::nlohmann_json)
