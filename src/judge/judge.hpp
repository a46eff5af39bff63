// From a stored run to verdicts, findings and an exit code. Pure.
#pragma once

#include "core/judgement.hpp"
#include "core/run.hpp"

namespace pitot {

Judgement judge(const Run& run);

}  // namespace pitot
