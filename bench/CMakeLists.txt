add_folder(bench USES core os planner config transport client agent
  EXCLUDE bench/peers/ bench/slow_disk.cpp)
target_link_libraries(drover_bench PUBLIC CLI11::CLI11 PRIVATE pugixml::pugixml PkgConfig::curl)

add_program(drover-bench bench/main.cpp drover_bench)

add_library(drover-slow-disk MODULE ${PROJECT_SOURCE_DIR}/bench/slow_disk.cpp)
set_target_properties(drover-slow-disk PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COMPILE_OPTIONS "" LINK_OPTIONS "")
add_dependencies(drover-bench drover-slow-disk)
