#include "server/sockets.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

bool SomebodyListens(const sockaddr_un& address) {
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const absl::Cleanup close_probe = [&] { close(probe); };
  return connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
         errno == EAGAIN;
}

}  // namespace

absl::Status ListenIfFree(std::string_view field, std::string_view address,
                          absl::FunctionRef<absl::Status()> listen) {
  std::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix:")) return listen();
  absl::ConsumePrefix(&path, "//");
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof name.sun_path) {
    return InvalidField(field, "a socket's path is limited to ", sizeof name.sun_path - 1,
                        " bytes, and this one has ", path.size());
  }
  path.copy(name.sun_path, path.size());

  // Two servers that start together take turns.
  const std::filesystem::path parent = std::filesystem::path(path).parent_path() / ".";
  const int folder = open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const absl::Cleanup unlock = [&] { close(folder); };
  for (int i = 0; i < 200 && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++i) {
    usleep(10'000);
  }
  if (!SomebodyListens(name)) return listen();
  return FieldError(absl::StatusCode::kUnavailable, field, "cannot listen on ", Quoted(address),
                    "; it is in use by another server");
}

int MakeRoomForConnections() {
  constexpr rlim_t kMost = 1 << 20;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{std::max(files.rlim_cur, std::min(files.rlim_max, kMost)), files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  const rlim_t usable = std::min(files.rlim_cur, kMost);
  return static_cast<int>(usable - std::min<rlim_t>(usable / 2, 128));
}

}  // namespace tensorand::server
