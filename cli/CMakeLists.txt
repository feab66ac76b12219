add_library(drover_cli STATIC
  cluster_commands.cpp dates.cpp draft.cpp job_commands.cpp job_listing.cpp job_names.cpp
  job_options.cpp jobs_file.cpp json_output.cpp logs.cpp personal_cluster.cpp queries.cpp script.cpp
  submit_commands.cpp terminal.cpp waiting.cpp
  pbs/attributes.cpp pbs/layouts.cpp pbs/options.cpp pbs/program.cpp pbs/resource_list.cpp
  pbs/translation.cpp pbs/values.cpp)
target_link_libraries(drover_cli
  PUBLIC drover_transport
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

add_executable(drover main.cpp)
target_link_libraries(drover PRIVATE drover_cli CLI11::CLI11)

foreach(program qsub qstat qdel)
  add_executable(${program} pbs/${program}_main.cpp)
  target_link_libraries(${program} PRIVATE drover_cli)
endforeach()
