#pragma once

#include <cfenv>

namespace tensorand {

// Gives a scope IEEE 754's own arithmetic. The process that calls us may flush subnormal numbers to
// zero, as PyTorch can, or round in another direction.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    if (!differs_) return;
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() {
    if (differs_) std::fesetenv(&callers_);
  }

 private:
#ifdef __x86_64__
  // Saving the environment would take as long as a small draw. The low bits are only flags.
  bool differs_ = (__builtin_ia32_stmxcsr() & ~0x3FU) != 0x1F80U;
#else
  bool differs_ = true;
#endif
  std::fenv_t callers_{};
};

}  // namespace tensorand
