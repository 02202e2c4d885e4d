#pragma once

namespace tensorand {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace tensorand
