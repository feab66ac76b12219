include(Catch)
add_custom_target(tests)
add_subdirectory(simulation)
if(DROVER_SANITIZER STREQUAL "fuzzer")
  add_subdirectory(fuzz)
elseif(DROVER_SANITIZER STREQUAL "thread")
  target_sources(drover-server PRIVATE support/sanitizer_settings.cpp)
endif()

# Tests are built by the target "tests" alone, and unoptimised: they spend their time waiting.
add_compile_options(-O0)
add_compile_definitions(DROVER_TEST_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")

add_library(drover_test_support STATIC EXCLUDE_FROM_ALL
  support/sandbox.cpp support/site.cpp support/terminal.cpp)
target_link_libraries(drover_test_support
  PUBLIC drover_os Catch2::Catch2WithMain
  PRIVATE drover_slot nlohmann_json::nlohmann_json)

add_library(clock_shift MODULE EXCLUDE_FROM_ALL support/clock_shift.cpp)
set_target_properties(clock_shift PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COMPILE_OPTIONS "" LINK_OPTIONS "")

add_executable(drover-unit-tests EXCLUDE_FROM_ALL
  agent/agent_test.cpp agent/courtesy_test.cpp agent/devices_test.cpp cli/usage_test.cpp
  core/placement_test.cpp core/values_test.cpp core/wire_test.cpp
  planner/calendar_test.cpp planner/eviction_test.cpp planner/naive_planner.cpp
  planner/planner_test.cpp planner/priority_test.cpp planner/property_test.cpp
  planner/random_cases.cpp planner/workbench.cpp
  runtime/config_test.cpp runtime/reception_test.cpp runtime/switchboard_test.cpp
  storage/expiry_test.cpp)

add_executable(drover-end-to-end-tests EXCLUDE_FROM_ALL
  end_to_end/arrays_test.cpp end_to_end/bench_test.cpp end_to_end/cli_test.cpp
  end_to_end/cluster_test.cpp end_to_end/dependencies_test.cpp end_to_end/durability_test.cpp
  end_to_end/faults_test.cpp end_to_end/files_test.cpp end_to_end/flood_test.cpp
  end_to_end/hosts_test.cpp end_to_end/interactive_test.cpp end_to_end/interruption_test.cpp
  end_to_end/jobs_test.cpp end_to_end/policy_test.cpp
  end_to_end/node_test.cpp end_to_end/parallel_test.cpp
  end_to_end/people_test.cpp end_to_end/protocol_test.cpp end_to_end/scheduling_test.cpp
  end_to_end/backup_test.cpp end_to_end/oversight_test.cpp end_to_end/web_test.cpp
  end_to_end/guests_test.cpp end_to_end/windows_test.cpp end_to_end/sim_test.cpp support/power_cut.cpp
  dialects/condor_test.cpp dialects/import_test.cpp dialects/lsf_test.cpp dialects/maui_test.cpp
  dialects/pbs_changes_test.cpp dialects/pbs_pro_test.cpp dialects/pbs_test.cpp
  dialects/qmgr_test.cpp dialects/records_test.cpp dialects/reports_test.cpp dialects/sge_test.cpp
  dialects/slurm_test.cpp)
add_dependencies(drover-end-to-end-tests
  clock_shift drover drover-agent drover-bench drover-courier drover-door drover-gate drover-rsh drover-server
  drover-import drover-lsf drover-maui drover-doctor drover-scribe drover-store drover-web drover-sim drover-slurm
  drover-supervisor drover-torque)

foreach(suite drover-unit-tests drover-end-to-end-tests)
  target_link_libraries(${suite} PRIVATE drover_agent drover_cli drover_runtime drover_test_support)
  catch_discover_tests(${suite} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
  add_dependencies(tests ${suite})
endforeach()

add_test(NAME "an installation hides no other scheduler's commands"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/try-install ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
