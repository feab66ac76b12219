// The linker sends ZeroMQ's calls of pgm_init() and pgm_shutdown() here.

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker sets the
// names.
extern "C" bool __wrap_pgm_init(void* /*error*/) { return true; }
extern "C" bool __wrap_pgm_shutdown() { return true; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
