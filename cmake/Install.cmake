# Programs find each other in one folder, lib/drover/programs. Only `drover` and `drover-bench` are
# linked into bin, so that installing hides no other scheduler's commands. Each dialect has a folder
# of links beside that one, for those who want it on their PATH.
set(DROVER_PROGRAMS lib/drover/programs)

function(install_link component target link)
  get_filename_component(folder ${link} DIRECTORY)
  file(RELATIVE_PATH relative /${folder} /${DROVER_PROGRAMS}/${target})
  install(CODE "
    file(MAKE_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}\")
    file(CREATE_LINK ${relative} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${link}\" SYMBOLIC)"
    COMPONENT ${component})
endfunction()

# install_units(COMPONENT UNIT...) installs them only under the two prefixes in which systemd looks.
function(install_units component)
  foreach(unit ${ARGN})
    install(CODE "
      if(CMAKE_INSTALL_PREFIX MATCHES \"^/usr(/local)?$\")
        file(READ ${PROJECT_SOURCE_DIR}/packaging/systemd/${unit} text)
        string(REGEX REPLACE \"/usr/(lib|share/doc)/drover\" \"\${CMAKE_INSTALL_PREFIX}/\\\\1/drover\" text \"\${text}\")
        file(WRITE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}\" \"\${text}\")
      endif()"
      COMPONENT ${component})
  endforeach()
endfunction()

# add_dialect(NAME FOLDER COMMAND...) makes one program, and a link to it for each of its commands.
function(add_dialect name folder)
  add_program(drover-${name} ${folder} drover_quick_client drover_dialects)
  install(TARGETS drover-${name} DESTINATION ${DROVER_PROGRAMS} COMPONENT compat)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  foreach(command ${ARGN})
    file(CREATE_LINK drover-${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
    install_link(compat drover-${name} ${DROVER_PROGRAMS}/${command})
    install_link(compat drover-${name} lib/drover/${name}/${command})
  endforeach()
endfunction()
