file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(drover_simulation OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(drover_simulation PROPERTIES UNITY_BUILD ${DROVER_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(drover_simulation PUBLIC drover_agent drover_runtime RocksDB::rocksdb)

add_executable(drover-simulation EXCLUDE_FROM_ALL)
target_link_libraries(drover-simulation PRIVATE drover_simulation)
add_dependencies(tests drover-simulation)
add_test(NAME "the simulated cluster keeps its promises under 500 seeds"
         COMMAND drover-simulation 0 500)
# It takes four minutes under AddressSanitizer.
set_tests_properties("the simulated cluster keeps its promises under 500 seeds" PROPERTIES TIMEOUT 1200)

# Runs the simulation with a fault planted in the server, and expects it to report `finding`.
function(expect_finding bug finding)
  add_test(NAME "the simulation catches the planted bug ${bug}" COMMAND drover-simulation 4 500 ${bug})
  set_tests_properties("the simulation catches the planted bug ${bug}" PROPERTIES
    PASS_REGULAR_EXPRESSION "failed: ${finding}")
endfunction()

expect_finding(unsynced-commit "an acknowledged job was lost")
# A job that is given up too early still runs, so either its next attempt or a job that gets its
# licences runs beside it.
expect_finding(early-requeue "(two attempts of job .* run at once|over-allocated: . of solver)")
expect_finding(forgotten-allocation "over-allocated")
