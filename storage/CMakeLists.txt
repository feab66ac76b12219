add_folder(storage USES core os)
# The static RocksDB: the shared one pays for a thread-local look-up in every key comparison.
target_link_libraries(drover_storage PRIVATE RocksDB::rocksdb)
