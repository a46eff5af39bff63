// Where a run is written out: standard output, and each -o file.
#pragma once

#include "cli/verbs.hpp"

namespace pitot {

// Throws a UsageError for a file that could not be written, so that this is known before measuring.
void check_output_files(const Options& options);

// Throws a UsageError if one of them is a file that the run measures.
void check_outputs_spare_inputs(const Options& options, const Run& run);

// Writes all that it can, and then throws the first failure.
void write_outputs(const Options& options, const Run& run, const Judgement& judgement);

}  // namespace pitot
