# Loading shared libraries would take half of a short command's time, and each one that a supervisor
# has makes its forks dearer. So those programs load only the C library. The daemons, which face the
# network, keep the system's shared libraries and their updates.
add_library(drover_quick_start INTERFACE)
add_library(drover_quick_client INTERFACE)
target_link_libraries(drover_quick_client INTERFACE drover_quick_start)
if(NOT DROVER_SANITIZER)
  foreach(library zmq pgm norm protokit bsd md sodium pugixml)
    find_library(STATIC_${library} lib${library}.a)
    # Debian's ZeroMQ needs those in between, and the tarball's does not.
    if(STATIC_${library} OR library MATCHES "zmq|sodium|pugixml")
      target_link_libraries(drover_quick_client INTERFACE ${STATIC_${library}})
    endif()
  endforeach()

  # Kerberos has no static library. ZeroMQ calls it only for a mechanism that Drover never selects.
  foreach(symbol GSS_C_NT_HOSTBASED_SERVICE GSS_C_NT_USER_NAME gss_accept_sec_context
          gss_acquire_cred gss_delete_sec_context gss_display_name gss_import_name
          gss_init_sec_context gss_release_buffer gss_release_cred gss_release_name gss_unwrap gss_wrap)
    target_link_options(drover_quick_client INTERFACE -Wl,--defsym=${symbol}=_end)
  endforeach()

  # Nor does it use PGM, whose set-up takes most of a millisecond.
  add_library(drover_no_pgm OBJECT ${PROJECT_SOURCE_DIR}/cmake/no_pgm.cpp)
  target_sources(drover_quick_client INTERFACE $<TARGET_OBJECTS:drover_no_pgm>)
  target_link_options(drover_quick_client INTERFACE -Wl,--wrap=pgm_init,--wrap=pgm_shutdown)

  get_target_property(fmt_type fmt::fmt TYPE)
  if(fmt_type STREQUAL SHARED_LIBRARY)
    add_library(drover_static_fmt OBJECT ${PROJECT_SOURCE_DIR}/cmake/static_fmt.cpp)
    target_sources(drover_quick_start INTERFACE $<TARGET_OBJECTS:drover_static_fmt>)
  endif()

  # Bound at the start, or each child of a supervisor would look its system calls up again.
  target_link_options(drover_quick_start INTERFACE -static-libstdc++ -static-libgcc -Wl,-z,now)
endif()
