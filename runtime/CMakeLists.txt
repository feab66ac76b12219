add_library(drover_runtime STATIC
  config.cpp desk.cpp explain.cpp gateway.cpp intake.cpp keyring.cpp reception.cpp relay.cpp
  server.cpp sessions.cpp switchboard.cpp)
target_link_libraries(drover_runtime PUBLIC drover_actors drover_transport PRIVATE spdlog::spdlog)

add_executable(drover-server server_main.cpp)
target_link_libraries(drover-server PRIVATE drover_runtime)
