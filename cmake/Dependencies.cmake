# scripts/install-packages lists the Debian packages that provide these.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)
find_package(date REQUIRED)
find_package(RocksDB REQUIRED)
find_package(Catch2 2 REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

# These have no CMake package, or one that asks for libraries that Drover does not use.
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
find_library(JEMALLOC_LIBRARY libjemalloc_pic.a REQUIRED)
find_library(MSGPUCK_LIBRARY msgpuck REQUIRED)
# As headers alone, since every library that a command loads delays its start.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(CPPZMQ_INCLUDE_DIR zmq.hpp REQUIRED)
