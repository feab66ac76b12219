// Linked into the server when it is built with ThreadSanitizer, which cannot see how the libraries
// that are built without it order their own memory. Neither RocksDB nor ZeroMQ calls back into the
// server.

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks for these names.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }
extern "C" const char* __tsan_default_suppressions() {
  return "race:rocksdb::\ncalled_from_lib:libzmq.so\n";
}
// NOLINTEND(bugprone-reserved-identifier)
