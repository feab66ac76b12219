add_library(drover_transport STATIC
  client.cpp cluster_folder.cpp crypto.cpp curve_keys.cpp daemon.cpp door.cpp enrolment.cpp
  host_settings.cpp listener.cpp porter.cpp sockets.cpp uplink.cpp)
target_include_directories(drover_transport SYSTEM PUBLIC ${CPPZMQ_INCLUDE_DIR})
target_link_libraries(drover_transport
  PUBLIC drover_os PkgConfig::zmq
  PRIVATE CLI11::CLI11 PkgConfig::sodium spdlog::spdlog)

add_executable(drover-door door_main.cpp)
target_link_libraries(drover-door PRIVATE drover_transport)
