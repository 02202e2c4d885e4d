#include "client/cli/python_commands.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace tensorand::cli {

absl::Status HandToPython(std::vector<std::string> arguments) {
  const char* named = std::getenv("TENSORAND_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  const std::string python = named != nullptr && *named != '\0' ? named : "python3";
  arguments.insert(arguments.begin(), {python, "-m", "tensorand"});
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  execvp(python.c_str(), pointers.data());
  return absl::ErrnoToStatus(errno, absl::StrCat("TENSORAND_PYTHON: cannot start ", python));
}

}  // namespace tensorand::cli
