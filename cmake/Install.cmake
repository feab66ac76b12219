# Programs find each other in one folder, lib/drover/programs. Only `drover` and `drover-bench` are
# linked into bin, so that installing hides no other scheduler's commands. Each dialect has a folder
# of links beside that one, for those who want it on their PATH.
set(DROVER_PROGRAMS lib/drover/programs)

function(install_link target link)
  get_filename_component(folder ${link} DIRECTORY)
  file(RELATIVE_PATH relative /${folder} /${DROVER_PROGRAMS}/${target})
  install(CODE "
    file(MAKE_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}\")
    file(CREATE_LINK ${relative} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${link}\" SYMBOLIC)")
endfunction()

# One executable, and a link to it for each of its commands.
function(add_dialect name)
  cmake_parse_arguments(PARSE_ARGV 1 dialect "" "" "COMMANDS;SOURCES")
  add_executable(drover-${name} ${dialect_SOURCES})
  target_link_libraries(drover-${name} PRIVATE drover_quick_client drover_cli)
  install(TARGETS drover-${name} DESTINATION ${DROVER_PROGRAMS})
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  foreach(command ${dialect_COMMANDS})
    file(CREATE_LINK drover-${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
    install_link(drover-${name} ${DROVER_PROGRAMS}/${command})
    install_link(drover-${name} lib/drover/${name}/${command})
  endforeach()
endfunction()

function(install_programs)
  install(TARGETS drover drover-agent drover-bench drover-courier drover-door drover-import drover-repair
                  drover-rsh drover-scribe drover-server drover-sim drover-slow-disk drover-supervisor
          DESTINATION ${DROVER_PROGRAMS})
  install_link(drover bin/drover)
  install_link(drover-bench bin/drover-bench)
endfunction()
