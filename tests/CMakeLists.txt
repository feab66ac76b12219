include(Catch)

# Tests are built by the target "tests" alone, and unoptimised: they spend their time waiting.
add_compile_options(-O0)

add_library(drover_test_support STATIC EXCLUDE_FROM_ALL support/sandbox.cpp)
target_link_libraries(drover_test_support
  PUBLIC drover_os Catch2::Catch2WithMain
  PRIVATE drover_slot nlohmann_json::nlohmann_json)

add_executable(drover-unit-tests EXCLUDE_FROM_ALL
  agent/agent_test.cpp
  core/values_test.cpp core/wire_test.cpp
  planner/planner_test.cpp
  runtime/config_test.cpp runtime/switchboard_test.cpp
  simulation/cluster_test.cpp simulation/simulated_server.cpp)

add_executable(drover-end-to-end-tests EXCLUDE_FROM_ALL
  end_to_end/arrays_test.cpp end_to_end/bench_test.cpp end_to_end/cli_test.cpp
  end_to_end/cluster_test.cpp end_to_end/dependencies_test.cpp end_to_end/durability_test.cpp
  end_to_end/jobs_test.cpp end_to_end/pbs_test.cpp end_to_end/protocol_test.cpp
  end_to_end/scheduling_test.cpp support/power_cut.cpp)
add_dependencies(drover-end-to-end-tests
  drover drover-agent drover-bench drover-door drover-server drover-supervisor qdel qstat qsub)
set_source_files_properties(end_to_end/cli_test.cpp PROPERTIES
  COMPILE_DEFINITIONS DROVER_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_custom_target(tests)
foreach(suite drover-unit-tests drover-end-to-end-tests)
  target_link_libraries(${suite} PRIVATE drover_agent drover_runtime drover_test_support)
  catch_discover_tests(${suite} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
  add_dependencies(tests ${suite})
endforeach()
