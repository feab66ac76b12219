# Each top-level folder is one static library, and the programs that are made from it. Sources are
# found by glob, and all paths here are relative to the project's root.

# Gives TARGET the .cpp files under FOLDER that do not match the pattern LEFT_OUT, and that are not
# in the other system's posix/ or windows/ folders. The files of each folder make one unit.
function(add_sources target folder left_out)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  if(WIN32)
    list(FILTER paths EXCLUDE REGEX /posix/)
  else()
    list(FILTER paths EXCLUDE REGEX /windows/)
  endif()
  list(FILTER paths EXCLUDE REGEX ${left_out})
  foreach(path ${paths})
    get_filename_component(parent ${path} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${parent} unit)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/${path})
    set_source_files_properties(${PROJECT_SOURCE_DIR}/${path} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DROVER_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# add_folder(NAME [USES FOLDER...] [POSIX_ONLY PATH...] [EXCLUDE PATH...])
#
# Makes the library drover_NAME. It leaves out the programs' entry points (*main.cpp), and the paths
# in EXCLUDE, which mostly belong to one program. The folder's files may include only the folders
# that it USES, which scripts/check-layout enforces.
function(add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;POSIX_ONLY;EXCLUDE")
  set(left_out "main.cpp$" ${arg_EXCLUDE})
  if(WIN32)
    list(APPEND left_out ${arg_POSIX_ONLY})
  endif()
  list(JOIN left_out "|" left_out)
  add_library(drover_${name} STATIC)
  add_sources(drover_${name} ${name} ${left_out})

  foreach(used ${arg_USES})
    if(TARGET drover_${used})
      target_link_libraries(drover_${name} PUBLIC drover_${used})
    elseif(NOT WIN32) # Windows builds only some of the folders.
      message(FATAL_ERROR "${name}/ cannot use ${used}/, which comes after it in CMakeLists.txt")
    endif()
  endforeach()
  list(JOIN arg_USES " " uses)
  set_property(GLOBAL APPEND_STRING PROPERTY DROVER_LINKS "${name} ${uses}\n")
endfunction()

# add_part(NAME FOLDER LIBRARY...) makes a library of one sub-folder, which its folder must EXCLUDE.
# It is for programs that must not load the shared libraries that the rest of the folder needs.
function(add_part name folder)
  add_library(drover_${name} STATIC)
  add_sources(drover_${name} ${folder} "main.cpp$")
  target_link_libraries(drover_${name} PUBLIC ${ARGN})
endfunction()

# add_program(NAME SOURCE LIBRARY...), where SOURCE is an entry point, or a folder that holds one.
function(add_program name source)
  add_executable(${name})
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${source})
    add_sources(${name} ${source} "^$")
  else()
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/${source})
  endif()
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# Fails the build if an include breaks the links above, or makes a cycle.
function(check_layout)
  get_property(links GLOBAL PROPERTY DROVER_LINKS)
  file(WRITE ${PROJECT_BINARY_DIR}/links.txt ${links})
  add_custom_target(layout ALL COMMAND scripts/check-layout ${PROJECT_BINARY_DIR}/links.txt
                    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
