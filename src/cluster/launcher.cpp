#include "cluster/launcher.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/format.hpp"
#include "system/child.hpp"
#include "system/environment.hpp"
#include "system/files.hpp"

namespace pitot {
namespace {

std::string answer_of(Words command, const std::string& flag) {
  command.push_back(flag);
  Child child(command.front(), command, {});
  child.finish(10s);
  return child.output();
}

bool is_on_path(const std::string& program) {
  return std::ranges::any_of(split(environment_variable("PATH"), ':'),
                             [&](const std::string& folder) { return path_exists(Path(folder) / program); });
}

}  // namespace

Words Launcher::command(const Words& hosts, std::size_t processes, const Words& program) const {
  const std::size_t each = hosts.empty() ? processes : (processes + hosts.size() - 1) / hosts.size();
  const Words used(hosts.begin(), hosts.begin() + static_cast<std::ptrdiff_t>(
                                                      hosts.empty() ? 0 : (processes + each - 1) / each));
  Words all = words;
  const auto add = [&](const Words& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (syntax == Syntax::open_mpi) {
    if (::geteuid() == 0) add({"--allow-run-as-root"});
    add({"--oversubscribe", "--bind-to", "none", "-np", std::to_string(processes)});
    if (!used.empty()) add({"--host", join(used, formatted(":{},", each)) + formatted(":{}", each)});
    for (const auto& [name, value] : variables) add({"-x", formatted("{}={}", name, value)});
  } else if (syntax == Syntax::hydra) {
    add({"-np", std::to_string(processes)});
    if (!used.empty()) add({"-hosts", join(used, ","), "-ppn", std::to_string(each)});
    for (const auto& [name, value] : variables) add({"-genv", name, value});
  } else {
    add({formatted("--nodes={}", std::max<std::size_t>(used.size(), 1)), formatted("--ntasks={}", processes),
         formatted("--ntasks-per-node={}", each)});
    if (!used.empty()) add({"--nodelist=" + join(used, ",")});
    add({"--overlap", "--overcommit", "--whole", "--cpu-bind=none", "--kill-on-bad-exit=1", "--input=0",
         "--unbuffered"});
    // --export would cut a value at its commas.
    if (!variables.empty()) add({"env"});
    for (const auto& [name, value] : variables) add({formatted("{}={}", name, value)});
  }
  add(program);
  return all;
}

Launcher find_launcher(const std::optional<std::string>& named, const Facts& variables) {
  const bool in_slurm = !environment_variable("SLURM_JOB_ID").empty() && is_on_path("srun");
  // With these, a step of one task on a node would see one GPU.
  for (const char* name : {"SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK"}) ::unsetenv(name);
  Launcher launcher{.words = words_of(named.value_or(in_slurm ? "srun" : "mpirun")), .variables = variables};
  if (Path(launcher.words.front()).filename() == "srun") launcher.syntax = Launcher::Syntax::slurm;
  try {
    if (launcher.words.front() == "srun" && !is_on_path("srun"))
      throw Failure(kinds::absent, "srun is not installed here");
    if (launcher.syntax != Launcher::Syntax::slurm) {
      const std::string version = answer_of(launcher.words, "--version");
      if (version.find("HYDRA") != std::string::npos || version.find("Intel") != std::string::npos)
        launcher.syntax = Launcher::Syntax::hydra;
      if (version.starts_with("slurm")) launcher.syntax = Launcher::Syntax::slurm;
    } else if (!named && environment_variable("SLURM_MPI_TYPE").empty()) {
      launcher.words.emplace_back(
          answer_of({"srun"}, "--mpi=list").find("pmix") != std::string::npos ? "--mpi=pmix" : "--mpi=pmi2");
    }
  } catch (const Failure& failure) {
    throw Failure(kinds::absent, failure.what(),
                  "Install Open MPI or MPICH, or name the launcher with --launcher.");
  }
  return launcher;
}

}  // namespace pitot
