add_library(drover_simulation OBJECT EXCLUDE_FROM_ALL
  dependency_rules.cpp hold_rules.cpp machine.cpp main.cpp memory_disk.cpp oracle.cpp
  simulated_server.cpp world.cpp)
target_link_libraries(drover_simulation PUBLIC drover_agent drover_runtime RocksDB::rocksdb)

add_executable(drover-simulation EXCLUDE_FROM_ALL)
target_link_libraries(drover-simulation PRIVATE drover_simulation)
add_dependencies(tests drover-simulation)
add_test(NAME "the simulated cluster keeps its promises under 500 seeds"
         COMMAND drover-simulation 0 500)
# It takes four minutes under AddressSanitizer.
set_tests_properties("the simulated cluster keeps its promises under 500 seeds" PROPERTIES TIMEOUT 1200)
add_test(NAME "the simulated cluster requeues a parallel job that never started from a silent node"
         COMMAND drover-simulation 92566 1)

add_test(NAME "the simulated cluster starts no job on cores that a stray was to lend"
         COMMAND drover-simulation 2077 1)
add_test(NAME "the simulated cluster plans a job again whose victim was suspended instead"
         COMMAND drover-simulation 2294 1)
add_test(NAME "the simulated cluster suspends a job in overtime on all its nodes"
         COMMAND drover-simulation 12310 1)
add_test(NAME "the simulated cluster resumes no job beside a stray" COMMAND drover-simulation 17150 1)
add_test(NAME "the simulated cluster does not suspend a job whose memory is needed"
         COMMAND drover-simulation 34646 1)
add_test(NAME "the simulated cluster counts output that is delivered before its parallel job ends"
         COMMAND drover-simulation 124 1)

# Builds the simulation with one line of the product changed, and expects it to say `finding`.
function(plant_bug name file sound buggy finding)
  set(original ${PROJECT_SOURCE_DIR}/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} source)
  string(REPLACE "${sound}" "${buggy}" planted "${source}")
  if(planted STREQUAL source)
    message(FATAL_ERROR "${file} no longer has '${sound}'; plant the bug ${name} elsewhere")
  endif()
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${planted}")
  add_executable(simulation-with-${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set_target_properties(simulation-with-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(simulation-with-${name} PRIVATE drover_simulation)
  add_dependencies(tests simulation-with-${name})
  # A run stops at its first finding, and in seed 3 a forgotten allocation trips another check.
  add_test(NAME "the simulation catches the planted bug ${name}"
           COMMAND simulation-with-${name} 4 500)
  set_tests_properties("the simulation catches the planted bug ${name}" PROPERTIES
    PASS_REGULAR_EXPRESSION "failed: ${finding}")
endfunction()

plant_bug(unsynced-commit storage/store.cpp "options.sync = true" "options.sync = false"
          "an acknowledged job was lost")
plant_bug(early-requeue actors/node/node.cpp "unheard_for_ < with_margin(*held)"
          "unheard_for_ < with_margin(*held) / 3" "two attempts of job .* run at once")
plant_bug(forgotten-allocation actors/system/recovery.cpp "state.planner.restore(demand, attempt, now)"
          "(void)attempt" "over-allocated")
