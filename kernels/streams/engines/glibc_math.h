// The C library's functions, rounded as glibc 2.39 and Debian's 2.36 round them on a CPU with fused
// multiply-add, and with the same bits on any other. No argument may be NaN.
#pragma once

#include <span>

#include "kernels/math/elementary.h"

namespace tensorand::frameworks::glibc {

// For a finite x that is not negative.
double Log(double x);
float Log(float x);  // that is not subnormal either
// ln(1 + x), for -1 < x <= 1.
double Log1p(double x);
double Exp(double x);
// For a positive y, and an x that is 0, or positive and normal.
double Pow(double x, double y);
float Pow(float x, float y);
// For an angle from 0 to 10^8.
SineCosine<double> SinCos(double angle);

// Log and Exp of each, in place, and vectorised. These logarithms need normal numbers.
void Logs(std::span<double> values);
void Exps(std::span<double> values);

}  // namespace tensorand::frameworks::glibc
