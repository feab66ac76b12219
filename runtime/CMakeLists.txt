# The simulator reads the server's file too.
add_library(drover_config STATIC config.cpp credentials.cpp policy_config.cpp)
target_link_libraries(drover_config PUBLIC drover_planner drover_transport)

add_library(drover_runtime STATIC
  desk.cpp explain.cpp gateway.cpp intake.cpp keyring.cpp prospects.cpp
  reception.cpp relay.cpp reservations.cpp server.cpp sessions.cpp switchboard.cpp)
target_link_libraries(drover_runtime PUBLIC drover_actors drover_config PRIVATE spdlog::spdlog)

add_executable(drover-server server_main.cpp)
target_link_libraries(drover-server PRIVATE drover_runtime)
