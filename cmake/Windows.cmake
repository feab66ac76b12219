# How scripts/build-windows cross-builds the programs for Windows, and the libraries that they use.
set(DROVER_WINDOWS_LIBRARIES "" CACHE PATH "Holds libzmq.lib and libsodium.lib")

# These headers serve any system. Debian's others must not be seen.
set(portable_headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${portable_headers})
foreach(name CLI fmt msgpack msgpack.hpp nlohmann sodium sodium.h spdlog tl toml++ zmq.h zmq.hpp)
  file(CREATE_LINK /usr/include/${name} ${portable_headers}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${portable_headers})

# Windows 10 and Server 2016, or later.
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX _FILE_OFFSET_BITS=64
                        _POSIX_THREAD_SAFE_FUNCTIONS SPDLOG_WCHAR_FILENAMES)
add_compile_options(-fno-function-sections -fno-data-sections -Wa,-mbig-obj)
add_link_options(-municode -static -s -Wl,--dynamicbase,--nxcompat,--high-entropy-va
                 -Wl,--wrap=mbrtowc,--undefined=__wrap_mbrtowc)

add_library(drover_static_fmt STATIC cmake/static_fmt.cpp)
link_libraries(drover_static_fmt
  ${DROVER_WINDOWS_LIBRARIES}/libzmq.lib ${DROVER_WINDOWS_LIBRARIES}/libsodium.lib
  netapi32 ntdll powrprof psapi shlwapi userenv wtsapi32)

# The folders link these by name. Here each is either made of headers, linked above, or not used.
foreach(library fmt::fmt tl::expected spdlog::spdlog CLI11::CLI11 nlohmann_json::nlohmann_json
        pugixml::pugixml PkgConfig::zmq PkgConfig::sodium PkgConfig::hwloc ZLIB::ZLIB)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
