add_folder(transport USES core os config EXCLUDE transport/daemon/ transport/door/)
target_link_libraries(drover_transport PUBLIC PkgConfig::zmq PRIVATE PkgConfig::sodium)
if(WIN32)
  return()
endif()

add_part(daemon transport/daemon drover_transport spdlog::spdlog CLI11::CLI11)
# descriptors.cpp replaces this function of the C library, which only ZeroMQ calls.
target_link_options(drover_daemon INTERFACE -Wl,--undefined=accept4)

add_program(drover-door transport/door drover_daemon)
