add_library(drover_os STATIC accounts.cpp files.cpp host.cpp network.cpp process.cpp settings.cpp
  toml_values.cpp)
target_link_libraries(drover_os PUBLIC drover_core PRIVATE tomlplusplus::tomlplusplus)
