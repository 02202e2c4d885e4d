#pragma once

#include "absl/status/status.h"

struct CUctx_st;

namespace tensorand {

// Makes a GPU current for a scope. The caller may be a framework's thread, with its own choice or
// with none. That is put back as the driver's context: choosing the earlier device again would make
// a context on it, which for a thread that had none is GPU 0.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

  const absl::Status& status() const { return status_; }

 private:
  CUctx_st* previous_ = nullptr;
  bool changed_ = false;
  absl::Status status_;
};

}  // namespace tensorand
