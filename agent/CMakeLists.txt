add_library(drover_agent STATIC agent.cpp link.cpp)
target_link_libraries(drover_agent PUBLIC drover_transport)

add_library(drover_slot STATIC posix/process_table.cpp posix/slot.cpp)
target_link_libraries(drover_slot PUBLIC drover_os)

add_executable(drover-agent posix/agent_main.cpp posix/spool.cpp posix/supervisors.cpp)
target_link_libraries(drover-agent PRIVATE drover_agent drover_slot spdlog::spdlog)

add_executable(drover-supervisor posix/job_start.cpp posix/running_job.cpp posix/supervisor_main.cpp)
target_link_libraries(drover-supervisor PRIVATE drover_slot)
