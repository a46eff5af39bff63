// The parts of a run's text form.
#pragma once

#include <string>

#include "report/formats.hpp"
#include "stats/estimate.hpp"

namespace pitot {

// "n1: AMD EPYC 9654, 2 sockets, 192 cores, ...", and a line on its system.
std::string machine_text(const Machine& machine, const Style& style);
// "io op=read block=128K,256K,...,16M": a sweep as it could be typed, with long lists cut short.
std::string sweep_text(const Sweep& sweep);

// Whether the sweep varies in its two devices and nothing else, and so is best shown by `write_matrix`.
bool is_matrix(const Sweep& sweep);
// `first` is the place of the sweep's first result.
void write_matrix(const Report& report, std::size_t first, const Sink& sink);

// For a check: one row for each path, with its limit and verdict.
void write_paths(const Report& report, const Sink& sink);
// "±1.2%", or "-10% +11%" once it is wide; empty where there is no interval.
std::string margin_text(const Estimate& found);

// For a scan: the matrix of each network, and the healthy hosts.
void write_scan(const Report& report, const Sink& sink);

// For a tuning run: the finalists, and the choice among them.
void write_tuning(const Report& report, const Sink& sink);

// A line of text under a label, as the machine's are.
std::string labelled(const Style& style, const std::string& label, const std::string& text);

// For a run: a table for each sweep, with every metric.
void write_sweeps(const Report& report, const Sink& sink);

}  // namespace pitot
