add_library(drover_transport STATIC
  client.cpp cluster_folder.cpp crypto.cpp curve_keys.cpp enrolment.cpp
  host_settings.cpp listener.cpp sockets.cpp uplink.cpp web_settings.cpp
  posix/door_line.cpp posix/folder_access.cpp)
target_include_directories(drover_transport SYSTEM PUBLIC ${CPPZMQ_INCLUDE_DIR})
target_link_libraries(drover_transport
  PUBLIC drover_os PkgConfig::zmq
  PRIVATE PkgConfig::sodium)

add_library(drover_daemon STATIC daemon.cpp log_file.cpp)
target_link_libraries(drover_daemon PUBLIC drover_transport spdlog::spdlog PRIVATE CLI11::CLI11)

# As a source of each daemon, since nothing there need refer to the function that it replaces.
target_sources(drover_daemon INTERFACE descriptors.cpp)

add_executable(drover-door door.cpp door_main.cpp porter.cpp)
target_link_libraries(drover-door PRIVATE drover_daemon)
