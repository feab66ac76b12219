#pragma once

// This is the only place that tests which system the code is built for. Each of these headers
// defines Path, kIsWindows and is_full_path(), and the files beside it implement the rest of os/.
#ifdef _WIN32
#include "os/windows/system.hpp"
#else
#include "os/posix/system.hpp"
#endif
