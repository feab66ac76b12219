add_folder(core)
target_link_libraries(drover_core PUBLIC fmt::fmt tl::expected)
