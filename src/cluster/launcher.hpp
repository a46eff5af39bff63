// The command that starts a program on other hosts: mpirun, in either syntax, or srun.
#pragma once

#include <optional>

#include "core/text.hpp"
#include "core/trial.hpp"

namespace pitot {

struct Launcher {
  enum class Syntax { open_mpi, hydra, slurm };

  Words words;  // The program, and any flags of the user's.
  Syntax syntax = Syntax::open_mpi;
  Facts variables;

  // The processes fill the hosts in turn, as evenly as they can; with no hosts they run here. They are not
  // bound to CPUs, since each takes its own share.
  Words command(const Words& hosts, std::size_t processes, const Words& program) const;
};

// `named`; or srun inside a Slurm allocation, and mpirun elsewhere. Asks it for its version, to learn its
// syntax. Throws a Failure if it cannot be run.
Launcher find_launcher(const std::optional<std::string>& named, const Facts& variables);

}  // namespace pitot
