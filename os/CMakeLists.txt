add_library(drover_os STATIC accounts.cpp files.cpp host.cpp network.cpp process.cpp settings.cpp
  toml_values.cpp)
target_include_directories(drover_os SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
target_link_libraries(drover_os PUBLIC drover_core)
