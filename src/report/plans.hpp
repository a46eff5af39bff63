// A transfer plan's price, as text, JSON or CSV.
#pragma once

#include "plan/appraisal.hpp"
#include "report/formats.hpp"

namespace pitot {

void write_appraisal(const Plan& plan, const Network& network, const Appraisal& appraisal,
                     const Format& format, const Style& style, const Sink& sink);

}  // namespace pitot
