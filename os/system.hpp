#pragma once

// The one place that asks which system this is. Each of these defines Path, kIsWindows and
// is_full_path(), and has a folder that implements the rest of os/.
#ifdef _WIN32
#include "os/windows/system.hpp"
#else
#include "os/posix/system.hpp"
#endif
