add_library(drover_actors STATIC actor_system.cpp allocator.cpp cast.cpp hosts.cpp recovery.cpp)
target_link_libraries(drover_actors
  PUBLIC drover_planner drover_storage
  PRIVATE drover_os ${CAF_CORE_LIBRARY} Threads::Threads)
if(NOT DROVER_SANITIZER)
  set_source_files_properties(allocator.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_JEMALLOC)
  target_link_libraries(drover_actors PRIVATE ${JEMALLOC_LIBRARY})
endif()
