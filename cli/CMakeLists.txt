add_library(drover_cli STATIC
  cluster_commands.cpp daemons.cpp dates.cpp draft.cpp host_commands.cpp job_commands.cpp
  job_listing.cpp job_names.cpp job_options.cpp jobs_file.cpp json_output.cpp logs.cpp own_host.cpp
  page.cpp policy_commands.cpp queries.cpp script.cpp submit_commands.cpp terminal.cpp waiting.cpp
  pbs/attributes.cpp pbs/layouts.cpp pbs/options.cpp pbs/program.cpp pbs/resource_list.cpp
  pbs/translation.cpp pbs/values.cpp
  remote/file_server.cpp remote/file_tree.cpp remote/helper_line.cpp remote/interactive.cpp
  remote/launcher.cpp remote/protocol.cpp remote/remote_files.cpp remote/remote_tasks.cpp
  remote/staging.cpp remote/task_server.cpp remote/task_session.cpp)
target_link_libraries(drover_cli
  PUBLIC drover_transport
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

add_executable(drover main.cpp)
target_link_libraries(drover PRIVATE drover_cli CLI11::CLI11)

foreach(program qsub qstat qdel pbsdsh)
  add_executable(${program} pbs/${program}_main.cpp)
  target_link_libraries(${program} PRIVATE drover_cli)
endforeach()

foreach(program courier rsh)
  add_executable(drover-${program} remote/${program}_main.cpp)
  target_link_libraries(drover-${program} PRIVATE drover_cli)
endforeach()

add_executable(drover-sim sim/main.cpp sim/report.cpp sim/results.cpp sim/sources.cpp)
target_link_libraries(drover-sim
  PRIVATE drover_cli drover_config CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
