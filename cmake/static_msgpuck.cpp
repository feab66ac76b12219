// Debian has no msgpuck for Windows. Its header holds all of its source.

#define MP_SOURCE 1
#include <msgpuck.h>
