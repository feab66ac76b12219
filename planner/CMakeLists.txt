add_folder(planner USES core)
target_link_libraries(drover_planner PRIVATE date::date-tz)
