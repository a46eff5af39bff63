// The worker's side of a trial.
#pragma once

#include "bench/catalogue.hpp"

namespace pitot {

// Measures the points that the parent sends, until it closes the socket.
void serve_parent(const Catalogue& catalogue);

// One visit. Whatever goes wrong is in the trial, and so are readings that cannot be true.
Trial visit_point(const Benchmark& benchmark, const Point& point, Workbench& bench);

}  // namespace pitot
