add_library(drover_planner STATIC forecast.cpp line.cpp planner.cpp replay.cpp swf.cpp)
target_link_libraries(drover_planner PUBLIC drover_core)
