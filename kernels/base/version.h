#pragma once

namespace tensorand {

inline constexpr const char* kVersion = "0.2.0";

}  // namespace tensorand
