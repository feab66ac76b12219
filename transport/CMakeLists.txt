add_folder(transport USES core os config
  POSIX_ONLY transport/daemon/ transport/door/
  EXCLUDE transport/daemon/descriptors.cpp)
target_link_libraries(drover_transport
  PUBLIC PkgConfig::zmq spdlog::spdlog
  PRIVATE PkgConfig::sodium CLI11::CLI11)
if(WIN32)
  return()
endif()

# This replaces a function of the C library, so it is linked into each daemon and nothing else.
add_library(drover_daemon OBJECT ${PROJECT_SOURCE_DIR}/transport/daemon/descriptors.cpp)
target_link_libraries(drover_daemon PUBLIC drover_transport)

add_program(drover-door transport/door/door_main.cpp drover_daemon)
