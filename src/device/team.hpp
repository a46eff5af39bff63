// Pinned threads that work through a list of tasks in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "device/host_kernels.hpp"
#include "topology/host.hpp"

namespace pitot {

class Team {
 public:
  // One thread for each seat; with no seats, one that is not pinned. Throws if a seat cannot be taken.
  explicit Team(const std::vector<Seat>& seats);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  // Does what is still to do.
  ~Team();

  // Every thread runs `task` with its own share, once the task before it is done.
  void post(std::function<void(Share)> task);
  // Only the first thread runs it.
  void post_alone(std::function<void()> task);
  // Waits for all tasks, and throws the first failure among them.
  void finish();

 private:
  struct Task {
    std::function<void(Share)> work;
    Index workers;
    Index unfinished;
    std::uint64_t number;
  };

  void add(std::function<void(Share)> work, Index workers);
  void serve(Index worker);
  void stop();

  Index size_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::uint64_t posted_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace pitot
