file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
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
add_test(NAME "the simulated servers fail over safely under 500 seeds" COMMAND drover-simulation failover 0 500)
add_test(NAME "a standby notices a lost commit though the counts of bytes agree" COMMAND drover-simulation failover 1116298 1)

# Runs the simulation with a fault planted in the server, and expects it to report `finding`. A third
# argument chooses the simulation of several servers.
function(expect_finding bug finding)
  add_test(NAME "the simulation catches the planted bug ${bug}" COMMAND drover-simulation ${ARGN} 4 500 ${bug})
  set_tests_properties("the simulation catches the planted bug ${bug}" PROPERTIES
    PASS_REGULAR_EXPRESSION "failed: ${finding}")
endfunction()

expect_finding(unsynced-commit "an acknowledged job was lost")
# A job that is given up too early still runs, so either its next attempt or a job that gets its
# licences runs beside it.
expect_finding(early-requeue "(two attempts of job .* run at once|over-allocated: . of solver)")
expect_finding(forgotten-allocation "over-allocated")
# A copy that has lost a commit either is elected, or goes on from the wrong contents.
expect_finding(answer-before-standby-sync "(the leader of term .* lacks a change|two stores differ)" failover)
expect_finding(deposed-renewal "two attempts of the job run at once" failover)
expect_finding(stale-promotion "the leader of term .* (lacks a change|acted after it was deposed)" failover)
