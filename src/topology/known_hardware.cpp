#include "topology/known_hardware.hpp"

#include "config/toml_reader.hpp"
#include "core/quantity.hpp"
#include "system/environment.hpp"

namespace pitot {
namespace {

constexpr std::pair<std::string_view, std::string_view> built_in[] = {
#include "known_hardware.inc"
};

class HardwareReader : public TomlReader {
 public:
  using TomlReader::TomlReader;

  GpuModel read_model(const toml::table& entry) const {
    allow_keys(entry, {"names", "nvlinks", "link_rate", "tflops"});
    GpuModel model{names(entry, "names"),
                   number(entry, "nvlinks"),
                   {field(entry, "link_rate", [](const std::string& text) {
                      return parse_limit(text, units::rate);
                    }).value_or(0)}};
    if (const toml::node* node = entry.get("tflops")) {
      const toml::table& peaks = table(*node, "tflops");
      allow_keys(peaks, {"single", "double", "tf32", "half", "bf16"});
      const auto as_peak = [](const std::string& text) { return parse_measure(text, units::number) * 1e12; };
      for (const auto& peak : peaks) {
        const std::string name(peak.first.str());
        if (const double value = field(peaks, name, as_peak).value_or(0); value > 0)
          model.peaks.push_back({name, value});
      }
    }
    if (model.names.empty())
      throw error_at(entry.source(), UsageError("this GPU has no names", "Give them as nvidia-smi -L does."));
    return model;
  }

  MachineType read_machine(const toml::table& entry) const {
    allow_keys(entry,
               {"name", "gpus", "gpu_names", "pcie_generation", "pcie_lanes", "rdma_ports", "rdma_gigabits"});
    const auto name = field(entry, "name", as_text);
    if (!name)
      throw error_at(entry.source(),
                     UsageError("this machine has no name", "Add name = \"...\", for --machine."));
    return {*name,
            number(entry, "gpus"),
            names(entry, "gpu_names"),
            {number(entry, "pcie_generation", 6), number(entry, "pcie_lanes", 32)},
            number(entry, "rdma_ports"),
            number(entry, "rdma_gigabits")};
  }

 private:
  unsigned number(const toml::table& entry, const std::string& key, Count most = 10'000) const {
    const auto as_count = [&](const std::string& text) {
      if (parse_count(text) > most)
        throw UsageError(in_quotes(text) + " is too large", formatted("The most is {}.", most));
      return static_cast<unsigned>(parse_count(text));
    };
    return field(entry, key, as_count).value_or(0);
  }

  Words names(const toml::table& entry, const std::string& key) const {
    const toml::node* node = entry.get(key);
    Words found = node == nullptr ? Words{} : at(node->source(), [&] { return scalars(*node); });
    for (std::string& name : found) name = join(words_of(name), " ");
    return found;
  }
};

}  // namespace

void KnownHardware::add(std::string_view toml, const std::string& source) {
  const HardwareReader reader(source);
  const toml::table root = reader.parse(toml);
  reader.allow_keys(root, {"gpu", "machine"});
  for (const auto& [key, entries] : root) {
    for (const toml::table* entry : reader.tables(entries, key.str())) {
      if (key == "gpu") models.insert(models.begin(), reader.read_model(*entry));
      if (key == "machine") machines.insert(machines.begin(), reader.read_machine(*entry));
    }
  }
}

const GpuModel* KnownHardware::model(const std::string& name) const {
  for (const GpuModel& known : models) {
    if (contains(known.names, name)) return &known;
  }
  return nullptr;
}

PcieMode KnownHardware::expected_link(PcieMode possible) const {
  if (machine && machine->pcie.generation > 0) possible.generation = machine->pcie.generation;
  if (machine && machine->pcie.lanes > 0) possible.lanes = machine->pcie.lanes;
  return possible;
}

KnownHardware load_known_hardware() {
  KnownHardware known;
  for (const auto& [name, text] : built_in) known.add(text, std::string(name));
  const Path config = environment_variable("XDG_CONFIG_HOME");
  const Path named = environment_variable("PITOT_HARDWARE");
  for (const Path& file : {Path(system_root()) / "etc/pitot/hardware.toml",
                           (config.is_absolute() ? config : Path(environment_variable("HOME")) / ".config") /
                               "pitot/hardware.toml",
                           named}) {
    if (!file.empty() && (file == named || path_exists(file))) known.add(read_text(file, 1_MiB), file);
  }
  if (const std::string type = environment_variable("PITOT_MACHINE"); !type.empty()) {
    const MachineType* found = find_named(known.machines, type);
    if (found == nullptr)
      throw UsageError("there is no machine type " + in_quotes(type),
                       suggest(type, names_of(known.machines)));
    known.machine = *found;
  }
  return known;
}

}  // namespace pitot
