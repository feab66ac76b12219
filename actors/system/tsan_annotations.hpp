#pragma once

// ThreadSanitizer cannot see the atomics inside CAF, which is built without it. These functions
// tell it the order that a mailbox guarantees, and nothing more. In other builds they do nothing.

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
#endif

namespace drover::tsan {

#ifdef __SANITIZE_THREAD__
inline void release(void* actor) { __tsan_release(actor); }
inline void acquire(void* actor) { __tsan_acquire(actor); }

/// Makes a call without checking its writes. The call must touch only CAF's own memory.
template <class Call>
void unwatched(Call call) {
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  call();
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}
#else
inline void release(void* /*actor*/) {}
inline void acquire(void* /*actor*/) {}

template <class Call>
void unwatched(Call call) {
  call();
}
#endif

}  // namespace drover::tsan
