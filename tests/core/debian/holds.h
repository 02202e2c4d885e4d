#pragma once

#include <cstdio>

#define HOLDS(...) \
  if (!(__VA_ARGS__)) return std::fputs("fails: " #__VA_ARGS__ "\n", stderr), 1
