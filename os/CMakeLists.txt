add_library(drover_os STATIC files.cpp host.cpp process.cpp settings.cpp)
target_link_libraries(drover_os PUBLIC drover_core PRIVATE tomlplusplus::tomlplusplus)
