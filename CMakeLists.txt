cmake_minimum_required(VERSION 3.25)
project(Drover VERSION 0.2.0 LANGUAGES CXX)

set(DROVER_SANITIZER "" CACHE STRING "address (with UBSan), thread, or fuzzer (address with libFuzzer)")
# Most of a file's compile time goes on the headers and templates that its neighbours use too.
option(DROVER_UNITY "Compile the files of each folder as one unit" ON)
option(DROVER_SERVER "Build the server's programs too, and not only those of a node" ON)
option(DROVER_TESTS "Offer the target 'tests'" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave members at their defaults on purpose, and GCC 12 takes the unused
# parts of an optional or a variant for uninitialised.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
                    -ffunction-sections -fdata-sections)
add_compile_definitions(DROVER_VERSION="${PROJECT_VERSION}" MSGPACK_NO_BOOST)
add_link_options(-Wl,--gc-sections,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})
include(cmake/Folders.cmake)

if(WIN32)
  include(cmake/Windows.cmake)
  foreach(folder core os config transport client agent dialects cli)
    add_subdirectory(${folder})
  endforeach()
  return()
endif()

include(cmake/Dependencies.cmake)
include(cmake/Install.cmake)

if(DROVER_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(DROVER_SANITIZER)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                      $<$<STREQUAL:${DROVER_SANITIZER},fuzzer>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/QuickStart.cmake)

enable_testing()
# A folder can use only those before it.
set(folders core os planner config storage transport actors client runtime agent dialects cli web bench)
if(NOT DROVER_SERVER)
  list(REMOVE_ITEM folders storage actors runtime web bench)
endif()
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()
check_layout()
if(DROVER_TESTS)
  add_subdirectory(tests)
endif()
add_subdirectory(packaging)

# What scripts/run needs before it can start a job.
if(DROVER_SERVER)
  add_custom_target(personal-cluster)
  add_dependencies(personal-cluster
    drover drover-agent drover-courier drover-door drover-pmix drover-rsh drover-stepd drover-scribe drover-server drover-supervisor)
endif()
