#include "client/cli/python_commands.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace tensorand::cli {
namespace {

// As `python -m tensorand`, but with a better message where there is no such module.
constexpr const char* kStart = R"script(import importlib.util, os, runpy, sys
if importlib.util.find_spec("tensorand") is None:
    sys.exit(f"tensorand: {sys.argv[1]} needs Tensorand's Python package, which {sys.executable} "
             "lacks; install the wheel there, or name another Python in TENSORAND_PYTHON")
sys.path[0] = sys.path[0] or os.getcwd()
runpy.run_module("tensorand", run_name="__main__", alter_sys=True))script";

}  // namespace

absl::Status HandToPython(std::vector<std::string> arguments) {
  const char* named = std::getenv("TENSORAND_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  const std::string python = named != nullptr && *named != '\0' ? named : "python3";
  arguments.insert(arguments.begin(), {python, "-c", kStart});
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  execvp(python.c_str(), pointers.data());
  return absl::ErrnoToStatus(errno, absl::StrCat("TENSORAND_PYTHON: cannot start ", python));
}

}  // namespace tensorand::cli
