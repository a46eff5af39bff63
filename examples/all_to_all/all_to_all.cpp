// An uneven all-to-all on a program's own buffers. These are on the host, so that it runs anywhere; for GPUs,
// name cuda:0 and so on, and pass what cudaMalloc gave.
#include <cstdio>
#include <pitot/transfer.hpp>

int main() try {
  const pitot::DeviceNames devices{"host", "host:1", "host:2", "host:3"};
  const pitot::CountTable counts{{100, 900, 0, 40}, {7, 7, 7, 7}, {0, 0, 500, 1}, {300, 20, 10, 0}};

  std::vector<std::vector<std::size_t>> sent(devices.size());
  std::vector<std::vector<std::size_t>> due(devices.size());
  for (std::size_t from = 0, value = 1; from < devices.size(); ++from) {
    for (std::size_t to = 0; to < devices.size(); ++to) {
      for (std::size_t i = 0; i < counts[from][to]; ++i, ++value) {
        sent[from].push_back(value);
        due[to].push_back(value);
      }
    }
  }
  std::vector<std::vector<std::size_t>> received(devices.size());
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (std::size_t gpu = 0; gpu < devices.size(); ++gpu) {
    received[gpu].resize(due[gpu].size());
    inputs.push_back(sent[gpu].data());
    outputs.push_back(received[gpu].data());
  }

  const auto plan =
      pitot::TransferPlan::make(devices, pitot::PlanRequest("all2all").sizes(counts, sizeof(std::size_t)));
  pitot::Exchange exchange(plan, counts, sizeof(std::size_t), inputs, outputs);
  const double seconds = exchange.run();

  std::printf("%s in %.0f us\n", received == due ? "All arrived" : "Wrong data", seconds * 1e6);
  return received == due ? 0 : 1;
} catch (const pitot::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
