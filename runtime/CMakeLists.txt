# The simulator reads the server's file too.
add_library(drover_config STATIC
  config.cpp credentials.cpp policy_config.cpp queue_config.cpp treatment_config.cpp)
target_link_libraries(drover_config PUBLIC drover_planner drover_transport)

add_library(drover_runtime STATIC
  alterations.cpp bearers.cpp deeds.cpp desk.cpp explain.cpp gateway.cpp herald.cpp inquiries.cpp
  intake.cpp keyring.cpp origin.cpp overrides.cpp prospects.cpp reception.cpp relay.cpp
  reservations.cpp running_usage.cpp server.cpp sessions.cpp switchboard.cpp token_office.cpp
  memberships.cpp request_failure.cpp submit_hosts.cpp users.cpp)
target_link_libraries(drover_runtime PUBLIC drover_actors drover_config PRIVATE spdlog::spdlog)

add_executable(drover-server server_main.cpp)
target_link_libraries(drover-server PRIVATE drover_daemon drover_runtime)

add_executable(drover-gate gate.cpp gate_main.cpp)
target_link_libraries(drover-gate PRIVATE drover_config drover_daemon)

add_executable(drover-store upkeep/backup.cpp upkeep/damage.cpp upkeep/main.cpp upkeep/workshop.cpp)
target_link_libraries(drover-store PRIVATE drover_config drover_storage CLI11::CLI11)
