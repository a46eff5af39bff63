// pitot as TOOL: the flags and output of a tool that pitot replaces. A link with the tool's name does the
// same.
#pragma once

#include "cli/verbs.hpp"

namespace pitot {

bool is_imitated_tool(const std::string& name);
// `arguments` begin with the tool's name or path.
Outcome imitate(const Words& arguments, const Catalogue& catalogue);

Outcome as_bandwidth_test(Options options, const Catalogue& catalogue);

}  // namespace pitot
