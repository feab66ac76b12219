# The programs for Windows, which scripts/build-windows cross-builds: the parts of the source that
# they need, and the windows/ folders in place of the posix/ ones.
set(DROVER_WINDOWS_LIBRARIES "" CACHE PATH "Holds libzmq.lib and libsodium.lib")

# These headers serve any system. Debian's others must not be seen.
set(portable_headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${portable_headers})
foreach(name CLI fmt msgpuck.h nlohmann sodium sodium.h spdlog tl toml++ zmq.h zmq.hpp)
  file(CREATE_LINK /usr/include/${name} ${portable_headers}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${portable_headers})

# Windows 10 and Server 2016, or later.
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX _FILE_OFFSET_BITS=64
                        _POSIX_THREAD_SAFE_FUNCTIONS SPDLOG_WCHAR_FILENAMES)
add_compile_options(-fno-function-sections -fno-data-sections -Wa,-mbig-obj)
add_link_options(-municode -static -s -Wl,--dynamicbase,--nxcompat,--high-entropy-va
                 -Wl,--wrap=mbrtowc,--undefined=__wrap_mbrtowc)

function(add_parts target folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE sources)
  list(TRANSFORM sources APPEND .cpp)
  target_sources(${target} PRIVATE ${sources})
endfunction()

add_library(drover_shared STATIC cmake/static_fmt.cpp cmake/static_msgpuck.cpp)
add_parts(drover_shared core
  access alteration array cluster framing ids interruption job_spec job_status mail outcome_text output_plan
  placeholders placement policy protocol reservation resources room_index text units
  wire_agent wire_client wire_environment)
add_parts(drover_shared os
  files host output_file process settings toml_values
  windows/console windows/file_lock windows/file_systems windows/files windows/host windows/launch windows/rights windows/utf8
  windows/win32)
add_parts(drover_shared transport
  client cluster_folder crypto curve_keys enrolment host_settings sockets uplink
  windows/direct_line windows/folder_access)
# For pollfd. Every other file is spared that header's macros.
set_source_files_properties(client/connection/client.cpp PROPERTIES COMPILE_OPTIONS "-include;winsock2.h")
add_parts(drover_shared agent
  agent agent_line agent_log assignment courtesy devices disk_space space_watch link node_identity offering owner_watch supervision vigil
  gpus usage_book windows/account)
add_parts(drover_shared cli
  own_host queries terminal
  remote/file_server remote/file_tree remote/helper_line remote/kept_output remote/protocol remote/remote_files remote/staging)
target_link_libraries(drover_shared PUBLIC
  ${DROVER_WINDOWS_LIBRARIES}/libzmq.lib ${DROVER_WINDOWS_LIBRARIES}/libsodium.lib
  netapi32 ntdll powrprof psapi shlwapi userenv wtsapi32)

foreach(program drover drover-agent drover-courier drover-supervisor)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE drover_shared)
endforeach()
add_parts(drover-agent agent/windows agent_main hardware node probe self_test senses service supervisors)
add_parts(drover-supervisor agent/windows invocation job_object power_request supervision supervisor_main)
add_parts(drover-courier cli/windows courier_main)
add_parts(drover cli
  cluster_commands command_line command_line_jobs crossing dates draft job_commands job_drafting job_listing
  job_names job_object job_options jobs_file json_output fetch local_files logs output_checks program_checks script suggestion submit_commands waiting
  condor/submit_file condor/translation dialect/drafting dialect/headers dialect/shape dialect/words
  lsf/translation pbs/extensions pbs/resource_list pbs/translation pbs/values sge/translation
  slurm/resources slurm/translation slurm/values windows/main windows/own_limits)
