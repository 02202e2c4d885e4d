// A real server process. TENSORAND_BIN names its folder outside Bazel.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "absl/strings/strip.h"

namespace tensorand::client {

class ServerProcess {
 public:
  explicit ServerProcess(const std::string& address = "127.0.0.1:0") {
    const char* folder = std::getenv("TENSORAND_BIN");  // NOLINT(concurrency-mt-unsafe)
    std::array<std::string, 4> words = {
        std::string(folder != nullptr ? folder : "server") + "/tensorand-server",
        "--listen=" + address, "--state=memory", "--cuda-ipc"};
    std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(),
                                      words[3].data(), nullptr};
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::runtime_error("pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int error =
        posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error("cannot start " + words[0]);
    close(ends[1]);
    std::string line;
    for (char c = 0; read(ends[0], &c, 1) == 1 && c != '\n';) line += c;
    close(ends[0]);
    address_ = absl::StripPrefix(line, "listening on ");
  }
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  const std::string& address() const { return address_; }
  void Signal(int signal) const { kill(pid_, signal); }

 private:
  pid_t pid_ = 0;
  std::string address_;
};

}  // namespace tensorand::client
