add_folder(client USES core os planner config transport POSIX_ONLY client/reports/)
target_link_libraries(drover_client PUBLIC nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 ZLIB::ZLIB)
if(NOT WIN32)
  target_link_libraries(drover_client PRIVATE ${CSV_LIBRARY})
else()
  # This file needs pollfd. The others are spared that header's macros.
  set_source_files_properties(connection/client.cpp PROPERTIES COMPILE_OPTIONS "-include;winsock2.h")
endif()
