// The topology of this machine.
#pragma once

#include "core/graph.hpp"
#include "system/files.hpp"
#include "topology/host.hpp"
#include "topology/inventory.hpp"

namespace pitot {

// `root` stands for /.
Graph live_graph(const Host& host, const Inventory& inventory, const Path& root);

}  // namespace pitot
