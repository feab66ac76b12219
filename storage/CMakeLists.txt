add_library(drover_storage STATIC
  disk_reserve.cpp expiry.cpp journal.cpp keys.cpp ledger.cpp listing.cpp reader.cpp records.cpp
  store.cpp)
target_link_libraries(drover_storage PUBLIC drover_core PRIVATE drover_os ${ROCKSDB_LIBRARY})
