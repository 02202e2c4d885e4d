// Uses its own libraries before and after Run, which is linked in, or in the plug-in that is named.
#include <absl/status/status.h>
#include <dlfcn.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <zlib.h>

#include <string_view>

#include "holds.h"
#include "tensorand/v1/tensor.pb.h"

extern "C" [[gnu::weak]] int Run();

static int UseOwnLibraries() {
  tensorand::v1::State sent, received;
  sent.set_note("ours");
  HOLDS(received.ParseFromString(sent.SerializeAsString()));
  HOLDS(received.DebugString() == "note: \"ours\"\n");
  HOLDS(absl::NotFoundError("ours").ToString() == "NOT_FOUND: ours");
  HOLDS(std::string_view(OpenSSL_version(OPENSSL_VERSION)).starts_with(OPENSSL_VERSION_TEXT));
  unsigned char digest[SHA256_DIGEST_LENGTH];
  HOLDS(SHA256(digest, 0, digest)[0] == 0xE3);
  HOLDS(std::string_view(zlibVersion()) == ZLIB_VERSION);
  return 0;
}

static int RunPlugin(const char* path, std::string_view scope) {
  void* plugin = dlopen(path, RTLD_NOW | (scope == "global" ? RTLD_GLOBAL : RTLD_LOCAL));
  if (plugin == nullptr) return std::fprintf(stderr, "%s\n", dlerror());
  return reinterpret_cast<int (*)()>(dlsym(plugin, "Run"))() || dlclose(plugin);
}

int main(int argc, char** argv) {
  return UseOwnLibraries() || (argc == 3 ? RunPlugin(argv[1], argv[2]) : Run()) ||
         UseOwnLibraries();
}
