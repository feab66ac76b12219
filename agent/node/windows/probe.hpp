#pragma once

#include <span>
#include <string>

namespace drover {

/// The program that the self-test runs as a job. Its first word says what to do:
///   echo WORD...   print each word, and then the variable PROBE, in brackets
///   exit CODE      in hexadecimal
///   rights         print "system", "administrator" or "ordinary"
///   touch PATH     print whether that file or folder can be opened for reading
///   hog MEBIBYTES  fill that much memory, and keep a processor busy for three seconds
///   account        print the id of its account
///   output         print whether its standard output is "writable" or "append-only"
///   profile        mark its profile, and print whether that was "missing", "fresh" or "used"
///   tree FILE      start a grandchild whose parent ends, and which keeps adding dots to FILE
///   nudge          move the mouse
int probe(std::span<const std::string> words);

}  // namespace drover
