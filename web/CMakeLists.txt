add_folder(web USES core os config transport client dialects)
target_link_libraries(drover_web PUBLIC drover_daemon PRIVATE PkgConfig::microhttpd prometheus-cpp::core)

add_program(drover-web web/server/main.cpp drover_web)
add_dependencies(drover-web dashboard)

# The dashboard is a folder of files beside the programs, which drover-web reads as it starts.
set(dashboard ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dashboard)
set(plain_files icon.svg index.html openapi.json)
file(GLOB sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${dashboard}/dashboard.js
  COMMAND ${ESBUILD} dashboard=src/main.ts --bundle --minify --target=es2020 --log-level=warning
          --outdir=${dashboard}
  COMMAND ${CMAKE_COMMAND} -E copy ${plain_files} ${dashboard}
  DEPENDS ${sources} ${plain_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(dashboard DEPENDS ${dashboard}/dashboard.js)
