file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(drover_storage STATIC ${sources})
# The static RocksDB: the shared one pays for a thread-local look-up in every key comparison.
target_link_libraries(drover_storage PUBLIC drover_core PRIVATE drover_os RocksDB::rocksdb)
