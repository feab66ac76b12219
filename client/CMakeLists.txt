add_folder(client USES core os planner config transport POSIX_ONLY client/reports/)
target_link_libraries(drover_client PUBLIC nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 ZLIB::ZLIB)
