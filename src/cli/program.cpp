#include "cli/program.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/as/tools.hpp"
#include "cli/hosts.hpp"
#include "cli/terminal.hpp"
#include "cli/verbs.hpp"
#include "remote/audit/audit.hpp"
#include "remote/server.hpp"
#include "runner/protocol.hpp"
#include "runner/worker.hpp"

namespace pitot {
namespace {

void prepare_process() {
  // With a standard stream closed, the next file opened would take its number and be printed into.
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  // A closed pipe and a file size limit are errors to be handled, and workers must be waited for.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  // Each I/O thread holds a file and a ring, and the usual soft limit is 1,024.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

Outcome dispatch(const Words& arguments, const Catalogue& catalogue) {
  if (is_imitated_tool(Path(arguments.front()).filename())) return imitate(arguments, catalogue);
  if (arguments.size() >= 3 && arguments[1] == "as" && !arguments[2].starts_with('-')) {
    return imitate({arguments.begin() + 2, arguments.end()}, catalogue);
  }
  if (arguments.size() == 3 && arguments[1] == worker_verb && arguments[2] == relay_errand) {
    serve_as_relay(catalogue);
    return Outcome::passed;
  }
  if (arguments.size() >= 3 && arguments[1] == worker_verb &&
      contains({own_server_errand, audit_errand}, arguments[2])) {
    if (arguments[2] == own_server_errand) be_own_server();
    if (arguments[2] == audit_errand) print_result(keep_secrets({arguments.begin() + 3, arguments.end()}));
    return Outcome::passed;
  }
  if (arguments.size() >= 2 && arguments[1] == worker_verb) {
    serve_parent({arguments.begin() + 2, arguments.end()}, catalogue);
    return Outcome::passed;
  }
  const std::optional<Options> options = parse_arguments(arguments);
  return options ? options->verb->perform(*options, catalogue) : Outcome::passed;
}

}  // namespace

int run_program(const Words& arguments, Catalogue (*make_catalogue)()) {
  prepare_process();
  try {
    return static_cast<int>(dispatch(arguments, make_catalogue()));
  } catch (const Signalled& ending) {
    // A shell stops a loop only if its command died of the signal.
    std::signal(ending.signal, SIG_DFL);
    std::raise(ending.signal);
    return 128 + ending.signal;
  } catch (const UsageError& error) {
    print_problem("error", error.problem());
    return static_cast<int>(Outcome::bad_usage);
  } catch (const Failure& failure) {
    print_problem("error", failure.problem());
  } catch (const std::exception& error) {
    print_problem("error", {kinds::error, error.what()});
  }
  return static_cast<int>(Outcome::unmeasured);
}

}  // namespace pitot
