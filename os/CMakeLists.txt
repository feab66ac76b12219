add_library(drover_os STATIC calendar.cpp files.cpp host.cpp process.cpp settings.cpp toml_values.cpp
  output_file.cpp posix/file_lock.cpp posix/file_systems.cpp
  posix/accounts.cpp posix/console.cpp posix/files.cpp posix/host.cpp posix/network.cpp posix/process.cpp)
target_include_directories(drover_os SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
target_link_libraries(drover_os PUBLIC drover_core)
