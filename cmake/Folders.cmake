# Each top-level folder is one static library. All paths here are relative to the project's root.

# add_folder(NAME [USES FOLDER...] [POSIX_ONLY PATH...] [EXCLUDE PATH...])
#
# Makes the library drover_NAME of every .cpp file under the folder, except the programs' entry
# points (*main.cpp), the other system's posix/ or windows/ folders, and what is under EXCLUDE.
# Its files may include only the folders that it USES, which scripts/check-layout enforces.
function(add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;POSIX_ONLY;EXCLUDE")
  set(target drover_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(left_out "main\\.cpp$" ${arg_EXCLUDE})
  if(WIN32)
    list(APPEND left_out /posix/ ${arg_POSIX_ONLY})
  else()
    list(APPEND left_out /windows/)
  endif()
  list(JOIN left_out "|" left_out)

  add_library(${target} STATIC)
  foreach(source ${sources})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    if(NOT path MATCHES ${left_out})
      target_sources(${target} PRIVATE ${source})
      get_filename_component(folder ${path} DIRECTORY)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DROVER_UNITY} UNITY_BUILD_MODE GROUP)

  foreach(used ${arg_USES})
    if(TARGET drover_${used})
      target_link_libraries(${target} PUBLIC drover_${used})
    elseif(NOT WIN32) # Windows builds only some of the folders.
      message(FATAL_ERROR "${name}/ cannot use ${used}/, which comes after it in CMakeLists.txt")
    endif()
  endforeach()
  list(JOIN arg_USES " " uses)
  set_property(GLOBAL APPEND_STRING PROPERTY DROVER_LINKS "${name} ${uses}\n")
endfunction()

# add_program(NAME MAIN LIBRARY...)
function(add_program name main)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${main})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# Fails the build if an include breaks the links above, or makes a cycle.
function(check_layout)
  get_property(links GLOBAL PROPERTY DROVER_LINKS)
  file(WRITE ${PROJECT_BINARY_DIR}/links.txt ${links})
  add_custom_target(layout ALL COMMAND scripts/check-layout ${PROJECT_BINARY_DIR}/links.txt
                    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
