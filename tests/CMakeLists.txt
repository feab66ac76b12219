find_package(Catch2 REQUIRED)
include(Catch)
add_custom_target(tests)
add_subdirectory(simulation)
if(DROVER_SANITIZER STREQUAL "fuzzer")
  add_subdirectory(fuzz)
elseif(DROVER_SANITIZER STREQUAL "thread")
  target_sources(drover-server PRIVATE support/sanitizer_settings.cpp)
endif()

# Tests are built by the target "tests" alone, and unoptimised: they spend their time waiting.
add_compile_options(-O0)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>) # So that ccache can keep them.
add_compile_definitions(DROVER_TEST_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support EXCLUDE REGEX "/(clock_shift|failing_calls|sanitizer_settings)\\.cpp$")
add_library(drover_test_support STATIC EXCLUDE_FROM_ALL ${support})
target_link_libraries(drover_test_support
  PUBLIC drover_agent drover_cli drover_helpers drover_runtime drover_steps Catch2::Catch2WithMain)

foreach(preload clock_shift failing_calls)
  add_library(${preload} MODULE EXCLUDE_FROM_ALL support/${preload}.cpp)
  set_target_properties(${preload} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COMPILE_OPTIONS "" LINK_OPTIONS "")
endforeach()

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS
  actors/*.cpp agent/*.cpp cli/*.cpp client/*.cpp config/*.cpp core/*.cpp dialects/unit/*.cpp os/*.cpp
  planner/*.cpp runtime/*.cpp storage/*.cpp transport/*.cpp)
add_executable(drover-unit-tests EXCLUDE_FROM_ALL ${unit_tests})

file(GLOB_RECURSE end_to_end_tests CONFIGURE_DEPENDS end_to_end/*.cpp dialects/*.cpp)
list(REMOVE_ITEM end_to_end_tests ${unit_tests})
add_executable(drover-end-to-end-tests EXCLUDE_FROM_ALL ${end_to_end_tests})
add_dependencies(drover-end-to-end-tests
  clock_shift failing_calls drover drover-agent drover-bench drover-courier drover-door drover-gate drover-pmix drover-rsh drover-stepd drover-server
  drover-import drover-lsf drover-maui drover-doctor drover-scribe drover-store drover-web drover-sim drover-slurm
  drover-pilot drover-pool drover-session drover-supervisor drover-torque pam_drover)

# Catch2 and the JSON library take most of the time of each test's file.
target_precompile_headers(drover_test_support PRIVATE <catch2/catch.hpp> <fmt/format.h> <nlohmann/json.hpp> <filesystem>)

foreach(suite drover-unit-tests drover-end-to-end-tests)
  target_link_libraries(${suite} PRIVATE drover_test_support)
  target_precompile_headers(${suite} REUSE_FROM drover_test_support)
  catch_discover_tests(${suite} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
  add_dependencies(tests ${suite})
endforeach()

add_test(NAME "an installation hides no other scheduler's commands"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/try-install ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})

if(NOT DROVER_SANITIZER)
  foreach(program drover drover-courier drover-lsf drover-maui drover-slurm drover-supervisor drover-torque)
    list(APPEND quick_programs $<TARGET_FILE:${program}>)
  endforeach()
  add_test(NAME "programs that start often load only the C library"
           COMMAND sh -c "! ldd \"$@\" | grep -F '=>' | grep -vE 'lib[cm]\\.so' && ldd \"$@\"" - ${quick_programs})
endif()
