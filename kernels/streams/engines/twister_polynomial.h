// Polynomials over GF(2), by which a Mersenne Twister jumps ahead (H. Haramoto and others,
// "Efficient Jump Ahead for F2-Linear Random Number Generators", 2008).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tensorand::frameworks {

inline constexpr size_t kTwisterDegree = 19937;

// Bit i is the coefficient of x^i.
using TwisterPolynomial = std::array<uint64_t, (kTwisterDegree + 63) / 64>;

// x^exponent modulo the characteristic polynomial of the twister that has words of this width.
TwisterPolynomial TwisterPower(uint64_t exponent, size_t word_bits);

}  // namespace tensorand::frameworks
