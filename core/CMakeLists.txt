file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(drover_core STATIC ${sources})
target_link_libraries(drover_core PUBLIC fmt::fmt tl::expected ${MSGPUCK_LIBRARY})
