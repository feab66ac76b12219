#pragma once

#include "os/windows/win32.hpp"

namespace drover {

/// Keeps the machine from going to sleep by itself, though not its screen from going dark. It ends
/// with this object, or its process.
class PowerRequest {
 public:
  PowerRequest();

  void set(bool keeps_awake);

 private:
  os::Handle request_;
  bool keeps_awake_ = false;
};

}  // namespace drover
