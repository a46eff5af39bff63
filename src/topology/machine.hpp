// This machine as a run records it.
#pragma once

#include "core/machine.hpp"
#include "core/text.hpp"
#include "topology/host.hpp"

namespace pitot {

Machine describe_machine(const Host& host);

// What a virtual machine says of its memory modules and drive links is made up, so no limit rests on it.
bool is_virtual_machine();

// Of `variables`, each NAME=value, those that bear on a measurement and do not look like secrets.
Facts relevant_variables(const Words& variables);

}  // namespace pitot
