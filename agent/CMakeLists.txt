add_library(drover_supervision STATIC agent_line.cpp assignment.cpp gpus.cpp disk_space.cpp space_watch.cpp supervision.cpp vigil.cpp)
target_link_libraries(drover_supervision PUBLIC drover_os)

add_library(drover_agent STATIC
  agent.cpp agent_log.cpp courtesy.cpp devices.cpp link.cpp node_identity.cpp offering.cpp owner_watch.cpp
  usage_book.cpp posix/gpu_drivers.cpp posix/hardware.cpp posix/senses.cpp)
target_link_libraries(drover_agent PUBLIC drover_supervision drover_transport PRIVATE PkgConfig::hwloc)

add_library(drover_slot STATIC
  posix/cgroup.cpp posix/process_table.cpp posix/resource_limits.cpp posix/site_script.cpp posix/slot.cpp)
target_link_libraries(drover_slot PUBLIC drover_supervision)

add_executable(drover-agent
  posix/agent_main.cpp posix/health_check.cpp posix/spool.cpp posix/supervisors.cpp)
target_link_libraries(drover-agent PRIVATE drover_agent drover_daemon drover_slot)

add_executable(drover-supervisor
  posix/agent_socket.cpp posix/bash_traps.cpp posix/child.cpp posix/descendants.cpp posix/job_environment.cpp
  posix/stream_files.cpp posix/supervision.cpp posix/supervisor_main.cpp posix/workplace.cpp)
target_link_libraries(drover-supervisor PRIVATE drover_quick_start drover_slot)
