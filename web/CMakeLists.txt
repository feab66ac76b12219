add_folder(web USES core os config transport client dialects)
target_link_libraries(drover_web PUBLIC drover_daemon PRIVATE PkgConfig::microhttpd prometheus-cpp::core)

add_program(drover-web web/server/main.cpp drover_web)
add_dependencies(drover-web dashboard)

# The dashboard's libraries, at the versions in package-lock.json.
set(package_files .npmrc package.json package-lock.json)
set(libraries ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
add_custom_command(
  OUTPUT ${libraries}/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${package_files} ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E chdir ${CMAKE_CURRENT_BINARY_DIR} ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  DEPENDS ${package_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# The dashboard is a folder of files beside the programs, which drover-web reads as it starts.
set(dashboard ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dashboard)
set(plain_files icon.svg index.html openapi.json)
set(licences ansi-regex/license preact/LICENSE strip-ansi/license uplot/LICENSE)
list(TRANSFORM licences PREPEND ${libraries}/)
file(GLOB sources CONFIGURE_DEPENDS src/*)
list(FILTER sources EXCLUDE REGEX "\\.d\\.ts$")
add_custom_command(
  OUTPUT ${dashboard}/dashboard.js
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${libraries} ${ESBUILD} dashboard=src/main.tsx --bundle --minify
          --target=es2020 --log-level=warning --outdir=${dashboard}
  COMMAND ${CMAKE_COMMAND} -E copy ${plain_files} ${dashboard}
  COMMAND ${CMAKE_COMMAND} -E cat ${licences} > ${dashboard}/licences.txt
  DEPENDS ${sources} ${plain_files} tsconfig.json ${libraries}/.package-lock.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(dashboard DEPENDS ${dashboard}/dashboard.js)
