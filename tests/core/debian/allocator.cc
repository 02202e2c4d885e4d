// The program's own `new` and `delete`. Neither can be paired with anyone else's.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

static constexpr char kMark[16] = "our own memory";

void* operator new(std::size_t size) {
  char* memory = static_cast<char*>(std::malloc(sizeof kMark + size));
  if (memory == nullptr) throw std::bad_alloc();
  std::memcpy(memory, kMark, sizeof kMark);
  return memory + sizeof kMark;
}

void operator delete(void* given) noexcept {
  if (given == nullptr) return;
  char* memory = static_cast<char*>(given) - sizeof kMark;
  if (std::memcmp(memory, kMark, sizeof kMark) != 0) {
    std::fputs("delete was given memory from another new\n", stderr);
    std::abort();
  }
  std::free(memory);
}

void operator delete(void* given, std::size_t /*size*/) noexcept { operator delete(given); }
