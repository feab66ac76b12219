add_library(drover_storage STATIC
  chronicle.cpp disk_reserve.cpp expiry.cpp inspection.cpp journal.cpp keys.cpp ledger.cpp
  listing.cpp reader.cpp records.cpp restoration.cpp salvage.cpp store.cpp)
# The static RocksDB: the shared one pays for a thread-local look-up in every key comparison.
target_link_libraries(drover_storage PUBLIC drover_core PRIVATE drover_os RocksDB::rocksdb)
