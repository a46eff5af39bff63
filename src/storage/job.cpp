#include "storage/job.hpp"

#include <algorithm>

#include "storage/lane.hpp"
#include "storage/page_cache.hpp"
#include "storage/read_back.hpp"
#include "system/crew.hpp"

namespace pitot {
namespace {

// Long enough to fault in the buffers, wake the drive and fill the kernel's pools.
constexpr double warm_up_share = 0.1;
constexpr Seconds longest_warm_up = 200ms;

struct LaneReport {
  LaneTotals totals;
  bool buffers_registered = false;
  // Of the lane's whole process, from its first thread.
  Seconds cpu{};
  std::optional<double> cached_share;
};

void prepare_cache(const IoJob& job, const JobFile& file, LaneReport& report) {
  // Direct I/O on cached pages has to write them out and drop them first, which would be timed.
  if (job.direct || !job.warm_cache) evict_from_cache(file.fd);
  if (job.direct) return;
  if (job.warm_cache) load_into_cache(file.fd, file.extent);
  report.cached_share = cached_share(file.fd, file.extent);
}

void run_lane(const IoJob& job, Crew& crew, Crew::Member member, LaneReport& report) {
  const JobFile& file = job.files[member.process];
  const bool leads = member.thread == 0;
  Lane lane(job, file.fd, slice_of(file.extent, job.block, member.thread, job.threads),
            derive_seed(job.seed, member.process * job.threads + member.thread));
  report.buffers_registered = lane.buffers_registered();

  lane.run(std::min(job.time * warm_up_share, longest_warm_up), Lane::Purpose::warm_up, report.totals);
  crew.meet();
  if (leads) prepare_cache(job, file, report);
  report.totals = {};
  crew.meet();

  const Seconds cpu_before = leads ? process_cpu_time() : 0s;
  lane.run(job.time, Lane::Purpose::measure, report.totals);
  crew.meet();
  if (leads) report.cpu = process_cpu_time() - cpu_before;
  crew.meet();

  lane.check_last_reads();
  const Lane::Visited visited = lane.finish();
  if (job.write_percent > 0) read_back(job, file.fd, visited.written, visited.writer);
  if (job.own_data) read_back(job, file.fd, visited.read_sample, std::nullopt);
}

IoTotals add_up(std::span<const LaneReport> reports) {
  IoTotals totals{.buffers_registered = true};
  Instant start = Instant::max();
  Instant end = Instant::min();
  for (const LaneReport& report : reports) {
    const LaneTotals& lane = report.totals;
    totals.bytes += lane.bytes;
    totals.requests += lane.requests;
    totals.cpu += report.cpu;
    totals.latency.merge(lane.latency);
    totals.depth +=
        Seconds{lane.in_flight} / Seconds{lane.drained - lane.start} / static_cast<double>(reports.size());
    totals.buffers_registered = totals.buffers_registered && report.buffers_registered;
    if (!totals.cached_share) totals.cached_share = report.cached_share;
    start = std::min(start, lane.start);
    end = std::max(end, lane.end);
  }
  totals.elapsed = end - start;
  return totals;
}

}  // namespace

std::size_t IoJob::usable_depth(Bytes slice) const {
  return engine.asynchronous ? std::clamp<std::size_t>(pieces(slice, block), 1, depth) : 1;
}

Bytes IoJob::buffer_memory(Bytes slice) const { return BufferPlan(*this, slice).total(); }

IoTotals run_io_job(const IoJob& job) {
  Crew crew(job.files.size(), job.threads);
  const SharedArray<LaneReport> reports(job.files.size() * job.threads);
  crew.run([&](Crew::Member member) {
    run_lane(job, crew, member, reports.items()[member.process * job.threads + member.thread]);
  });
  return add_up(reports.items());
}

}  // namespace pitot
