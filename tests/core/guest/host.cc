// Has its own libstdc++ before it loads the plug-in, and goes on after it has closed it.
#include <dlfcn.h>

#include <iostream>

int main(int /*argc*/, char** argv) {
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (plugin == nullptr) {
    std::cerr << dlerror() << '\n';
    return 1;
  }
  const int failures = reinterpret_cast<int (*)()>(dlsym(plugin, "Run"))();
  return dlclose(plugin) != 0 ? 1 : failures;
}
