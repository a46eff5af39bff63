#include "system/program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "system/child.hpp"
#include "system/errors.hpp"
#include "system/fd.hpp"

namespace pitot {
namespace {

struct Pipe {
  Fd read;
  Fd write;

  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("cannot make a pipe");
    read = Fd(ends[0]);
    write = Fd(ends[1]);
  }
};

// In the child. Why it could not start goes down `errors`.
[[noreturn]] void become(char* const* arguments, int output, int errors) {
  die_with_parent();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  ::execvp(arguments[0], arguments);
  const int code = errno;
  ::_exit(::write(errors, &code, sizeof code) < 0 ? 126 : 127);
}

}  // namespace

int run_to_end(const Words& command, const Sink& sink, const std::atomic<bool>* is_unwanted) {
  Words words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  Pipe output;
  Pipe errors;
  const pid_t pid = ::fork();
  if (pid < 0) throw system_failure("cannot start " + command[0]);
  if (pid == 0) become(arguments.data(), output.write.get(), errors.write.get());
  output.write = Fd();
  errors.write = Fd();
  int status = 0;
  if (int code = 0; ::read(errors.read.get(), &code, sizeof code) > 0) {
    ::waitpid(pid, &status, 0);
    throw system_failure("cannot start " + command[0], code);
  }
  // Something that it left running may keep the pipe open, so its own end counts too.
  std::string piece((64_KiB).count, 0);
  for (bool has_ended = false;;) {
    if (is_unwanted != nullptr && *is_unwanted && !has_ended) ::kill(pid, SIGKILL);
    pollfd ready{output.read.get(), POLLIN, 0};
    if (::poll(&ready, 1, has_ended ? 0 : 20) <= 0) {
      if (has_ended) return status;
      has_ended = ::waitpid(pid, &status, WNOHANG) == pid;
      continue;
    }
    const ssize_t got = ::read(output.read.get(), piece.data(), piece.size());
    if (got > 0) sink({piece.data(), static_cast<std::size_t>(got)});
    if (got > 0) continue;
    if (!has_ended) ::waitpid(pid, &status, 0);
    return status;
  }
}

}  // namespace pitot
