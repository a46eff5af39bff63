// All benchmarks.
#pragma once

#include <string_view>
#include <vector>

#include "bench/benchmark.hpp"

namespace pitot {

using Catalogue = std::vector<Benchmark>;

Catalogue standard_catalogue();

// Throws a UsageError that suggests the nearest name.
const Benchmark& find_benchmark(const Catalogue& catalogue, std::string_view name);

}  // namespace pitot
