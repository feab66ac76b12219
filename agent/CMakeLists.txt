add_library(drover_agent STATIC agent.cpp devices.cpp hardware.cpp link.cpp)
target_link_libraries(drover_agent PUBLIC drover_transport PRIVATE PkgConfig::hwloc)

add_library(drover_slot STATIC
  posix/cgroup.cpp posix/process_table.cpp posix/site_script.cpp posix/slot.cpp)
target_link_libraries(drover_slot PUBLIC drover_os)

add_executable(drover-agent
  posix/agent_main.cpp posix/health_check.cpp posix/spool.cpp posix/supervisors.cpp)
target_link_libraries(drover-agent PRIVATE drover_agent drover_daemon drover_slot)

add_executable(drover-supervisor
  posix/agent_line.cpp posix/child.cpp posix/job_environment.cpp posix/supervision.cpp
  posix/supervisor_main.cpp posix/vigil.cpp posix/workplace.cpp)
target_link_libraries(drover-supervisor PRIVATE drover_quick_start drover_slot)
