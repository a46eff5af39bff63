// Findings of runs that have several hosts, or several orders of GPUs.
#pragma once

#include "judge/docket.hpp"

namespace pitot {

// Names the slow and dead hosts and links, marks the pairs that must be measured again to confirm them, and
// lists the healthy hosts.
void rule_on_scan(const Run& run, Judgement& judgement, Docket& docket);

// Says whether the order of the GPUs matters, and which to use.
void rule_on_orders(const Run& run, Docket& docket);

}  // namespace pitot
