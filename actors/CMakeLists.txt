add_library(drover_actors STATIC actor_system.cpp cast.cpp hosts.cpp recovery.cpp)
target_link_libraries(drover_actors
  PUBLIC drover_planner drover_storage
  PRIVATE drover_os ${CAF_CORE_LIBRARY} Threads::Threads)
