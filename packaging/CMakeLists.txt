# What is installed, and the package that each part goes into.
install(TARGETS drover drover-courier drover-doctor drover-door drover-rsh drover-stepd drover-sim
        DESTINATION ${DROVER_PROGRAMS} COMPONENT client)
install(TARGETS drover-agent drover-pmix drover-session drover-supervisor DESTINATION ${DROVER_PROGRAMS} COMPONENT agent)
set(DROVER_PAM_FOLDER lib/${CMAKE_LIBRARY_ARCHITECTURE}/security CACHE STRING "Where PAM looks, under the prefix")
install(TARGETS pam_drover DESTINATION ${DROVER_PAM_FOLDER} COMPONENT agent)
install_link(client drover bin/drover)
install(PROGRAMS systemd/run-daemon DESTINATION lib/drover COMPONENT client)
install_units(client drover.target drover-door.service)
install_units(agent drover-agent.service)

if(DROVER_SERVER)
  install(TARGETS drover-bench drover-gate drover-import drover-pilot drover-pool drover-scribe drover-server drover-slow-disk drover-store drover-web
          DESTINATION ${DROVER_PROGRAMS} COMPONENT server)
  install_link(server drover-bench bin/drover-bench)
  install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dashboard DESTINATION ${DROVER_PROGRAMS} COMPONENT server)
  install(PROGRAMS systemd/run-backup DESTINATION lib/drover COMPONENT server)
  install(PROGRAMS drover-etcd-setup DESTINATION sbin COMPONENT server)
  install_units(server drover-backup.service drover-backup.timer drover-etcd.service drover-gate.service
                drover-server.service drover-web.service)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-manuals
                ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/drover \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/man/man1\")"
          COMPONENT client)
endif()
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME drover COMPONENT client)
set(zsh_folder vendor-completions) # That is Debian's own.
if(DROVER_BUNDLED_LIBRARIES)
  set(zsh_folder site-functions)
endif()
install(FILES completion.zsh DESTINATION share/zsh/${zsh_folder} RENAME _drover COMPONENT client)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/drover USE_SOURCE_PERMISSIONS COMPONENT client)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE DESTINATION share/doc/drover COMPONENT client)

# Only Debian's Python looks in this folder. Others install the package with pip.
set(modules lib/python3/dist-packages)
install(DIRECTORY ../python/drover DESTINATION ${modules} COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
configure_file(debian/python/METADATA METADATA @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/METADATA DESTINATION ${modules}/drover-${PROJECT_VERSION}.dist-info
        COMPONENT python EXCLUDE_FROM_ALL)

if(NOT DROVER_BUNDLED_LIBRARIES)
  foreach(package drover-agent drover-client drover-compat drover-server python3-drover)
    string(REGEX REPLACE "^drover-|3-drover$" "" component ${package})
    install(FILES debian/copyright DESTINATION share/doc/${package} COMPONENT ${component} EXCLUDE_FROM_ALL)
  endforeach()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME drover)
set(CPACK_PACKAGE_CONTACT "The Drover project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "high-throughput batch scheduler")
set(CPACK_COMPONENTS_ALL client server agent compat python)

# describe_package(COMPONENT TEXT DEPENDENCIES [UNIT...])
function(describe_package component text dependencies)
  string(TOUPPER ${component} name)
  set(CPACK_DEBIAN_${name}_DESCRIPTION ${text} PARENT_SCOPE)
  set(CPACK_DEBIAN_${name}_PACKAGE_DEPENDS ${dependencies} PARENT_SCOPE)
  list(JOIN ARGN " " units)
  if(units)
    foreach(script postinst prerm)
      configure_file(debian/${script} ${component}/${script} @ONLY)
      list(APPEND scripts ${CMAKE_CURRENT_BINARY_DIR}/${component}/${script})
    endforeach()
    set(CPACK_DEBIAN_${name}_PACKAGE_CONTROL_EXTRA ${scripts} PARENT_SCOPE)
  endif()
endfunction()

set(client "drover-client (= ${PROJECT_VERSION})")
describe_package(client "The drover command, and the door by which a host reaches its cluster."
                 "init-system-helpers (>= 1.18), procps, tzdata" drover-door.service)
describe_package(server "The server, the dashboard, backups and the benchmarks."
                 "${client}, passwd" drover-gate.service drover-server.service drover-web.service)
set(CPACK_DEBIAN_SERVER_PACKAGE_SUGGESTS "curl, etcd-server, openssh-client, openssl")
describe_package(agent "What a compute node needs to run jobs." ${client} drover-agent.service)
describe_package(compat "The commands of Torque, Maui, Slurm and LSF, under /usr/lib/drover." ${client})
describe_package(python "A client, and an executor that runs Python functions as jobs."
                 "${client}, python3 (>= 3.9), python3-cloudpickle (>= 2.0)")
set(CPACK_DEBIAN_PYTHON_PACKAGE_NAME python3-drover)
set(CPACK_DEBIAN_PYTHON_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_PYTHON_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/python/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/python/prerm)
include(CPack)
