#include "cluster/lifeline.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cluster/job.hpp"
#include "core/format.hpp"
#include "system/condition.hpp"
#include "system/environment.hpp"

namespace pitot {

Lifeline::Lifeline(std::size_t rank, std::size_t processes) : rank_(rank) {
  die_with_parent();

  say({{"host", host_name()}, {"pid", std::to_string(::getpid())}});
  thread_ = std::jthread([this, processes](const std::stop_token& stop) { beat(stop, pulse_of(processes)); });
}

void Lifeline::say(Json message) {
  message["rank"] = rank_;
  const std::scoped_lock lock(mutex_);
  try {
    write_all(STDOUT_FILENO, formatted("{}{}\n", message_mark, json_line(message)), "to the launcher");
  } catch (const Failure&) {
    std::raise(SIGKILL);
  }
}

std::string Lifeline::hear() {
  std::string line;
  std::getline(std::cin, line);
  return line;
}

void Lifeline::beat(const std::stop_token& stop, Seconds pulse) {
  // Signals are for the thread that works.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (Seconds orphaned{};
       !std::condition_variable_any().wait_for(lock, stop, pulse, [&] { return stop.stop_requested(); });) {
    say({{"pulse", true}});
    pollfd input{STDIN_FILENO, POLLRDHUP, 0};
    if (rank_ == 0 && ::poll(&input, 1, 0) == 1) orphaned += pulse;
    if (orphaned > 3s) std::raise(SIGKILL);
  }
}

}  // namespace pitot
