#pragma once

#include "os/windows/win32.hpp"

namespace drover {

/// Keeps the machine from going to sleep by itself, but lets its screen go dark. The request ends
/// when this object is destroyed or its process exits.
class PowerRequest {
 public:
  PowerRequest();

  void set(bool keeps_awake);

 private:
  os::Handle request_;
  bool keeps_awake_ = false;
};

}  // namespace drover
