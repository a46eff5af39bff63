#include "device/team.hpp"

#include <algorithm>
#include <utility>

#include "system/clock.hpp"

namespace pitot {

Team::Team(const std::vector<Seat>& seats) : size_(std::max<Index>(seats.size(), 1)) {
  try {
    for (Index worker = 0; worker < size_; ++worker) threads_.emplace_back([this, worker] { serve(worker); });
    if (seats.empty()) return;
    post([&seats](Share share) {
      pin_thread({seats[share.worker].cpu});
      bind_thread_memory(seats[share.worker].node);
    });
    finish();
  } catch (...) {
    stop();
    throw;
  }
}

Team::~Team() { stop(); }

void Team::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void Team::add(Task task) {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) spare_.emplace_back();
  task.unfinished = task.workers;
  task.number = ++posted_;
  spare_.front() = std::move(task);
  tasks_.splice(tasks_.end(), spare_, spare_.begin());
  changed_.notify_all();
}

void Team::post(std::function<void(Share)> task, Index most) {
  add({.work = std::move(task), .workers = std::clamp<Index>(most, 1, size_)});
}

void Team::post_alone(Errand errand) { add({.errand = std::move(errand), .workers = 1}); }

void Team::reserve(std::size_t errands) {
  const std::scoped_lock lock(mutex_);
  spare_.resize(std::max(spare_.size(), errands));
}

void Team::finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return tasks_.empty(); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// The others are about to end too, and to sleep and be woken would take longer than many tasks do.
void Team::linger(std::unique_lock<std::mutex>& lock) {
  const std::uint64_t before = ended_;
  lock.unlock();
  for (const Instant start = Clock::now(); ended_ == before && since(start) < 200us;)
    std::this_thread::yield();
  lock.lock();
}

void Team::serve(Index worker) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t done = 0;;) {
    changed_.wait(lock, [&] {
      return tasks_.empty() ? stopping_ : tasks_.front().number != done && worker < tasks_.front().workers;
    });
    if (tasks_.empty()) return;
    Task& task = tasks_.front();
    std::exception_ptr failure;
    lock.unlock();
    try {
      if (task.work) task.work({worker, task.workers});
      if (!task.work) task.errand.act(task.errand);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    done = task.number;
    if (--task.unfinished > 0) {
      linger(lock);
      continue;
    }
    ++ended_;
    task = {};
    spare_.splice(spare_.end(), tasks_, tasks_.begin());
    changed_.notify_all();
  }
}

}  // namespace pitot
