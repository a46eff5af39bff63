#include "bench/io_defaults.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "storage/test_file.hpp"
#include "storage/user_file.hpp"
#include "system/environment.hpp"

namespace pitot {
namespace {

// Larger than the cache of a drive, and quick to fill.
constexpr Bytes usual_size = 1_GiB;
constexpr double fill_share_of_budget = 0.2;

// Absolute, so that a run can be resumed from another folder.
Path absolute_path(const Value& value) {
  std::error_code error;
  std::string typed = std::get<std::string>(value);
  if (typed == "~" || typed.starts_with("~/")) typed.replace(0, 1, environment_variable("HOME"));
  const Path path = std::filesystem::absolute(typed, error);
  if (error) throw UsageError("the working directory is gone: " + error.message(), "Give dir= a full path.");
  const Path real = resolved(path);
  return real.empty() ? path : real;
}

void make_absolute(Draft& draft, const std::string& name) {
  Values paths;
  for (const Value& value : draft.values(name)) {
    Value path = absolute_path(value).string();
    if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
  }
  draft.set(name, std::move(paths));
}

void check_folder(const Path& folder) {
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) return;
  if (path_exists(folder))
    throw UsageError(formatted("dir: {} is not a folder", folder.string()), "For a file, use file=.");
  throw UsageError(formatted("dir: {} does not exist, or may not be entered", folder.string()),
                   "Give a folder on the disk to be measured.");
}

// A file that is to be written and is not there yet is a test file like any other, and leaves nothing behind.
// Under /dev it is a mistyped device.
void replace_new_file_by_folder(Draft& draft, bool writes, Surroundings& around) {
  const Values files = draft.values("file");
  if (!writes || files.size() != 1) return;
  const Path file = absolute_path(files.front());
  if (path_exists(file) || file.parent_path() == "/dev") return;
  around.warnings.push_back(
      {"", file.string() + " does not exist, so a test file in its folder is measured instead"});
  draft.erase("file");
  draft.set("dir", {file.parent_path().string()});
}

Bytes size_for_folder(const Path& folder, const Draft& draft, Surroundings& around) {
  const Available<Bytes> room = room_in(folder);
  if (!room) return usual_size;
  const Count procs = draft.largest<Count>("procs");
  const Bytes least = draft.largest<Bytes>("block") * draft.largest<Count>("threads");
  Bytes size = usual_size;
  while (size > 1_MiB && size * procs > *room / 2) size = size / 2;
  if (!around.dry_run && size >= 64_MiB) {
    const auto [rate, is_new] = around.fill_rates.try_emplace(folder, Rate{1e9});
    try {
      if (is_new) rate->second = probe_fill_rate(folder);
    } catch (const Failure&) {
      return size;  // The real fill will meet the same failure, and it is then a result.
    }
    while (size > 16_MiB && size * procs / rate->second > around.budget * fill_share_of_budget)
      size = size / 2;
  }
  return least * procs <= *room ? std::max(size, least) : size;
}

Bytes size_for_file(const Path& path, const Draft& draft, bool writes) {
  const Count procs = draft.largest<Count>("procs");
  const Bytes whole = size_of_file(open_user_file(path, Access::read).get());
  const Bytes size = procs > 1 || writes ? round_down(whole / procs, 4_KiB) : whole;
  if (size > 0_B) return size;
  if (writes) return usual_size;
  throw UsageError(formatted("file: {} has too little in it to read", path.string()),
                   "Give a file with data, or dir= a folder for a test file of pitot's own.");
}

}  // namespace

void settle_io(Draft& draft, Surroundings& around) {
  if (draft.has("dir") && draft.has("file")) {
    throw UsageError("dir and file are both given",
                     "Give dir= for test files of pitot's own, or file= for yours.");
  }
  const bool mixed = draft.includes("op", std::string("mixed"));
  const bool writes = mixed || draft.includes("op", std::string("write"));
  if (!mixed && draft.has("read_percent"))
    throw UsageError("read_percent does nothing without op=mixed", "Add op=mixed.");
  if (mixed) draft.set_default("read_percent", Count{50});
  draft.set_default("time", around.trial_time(500ms));

  replace_new_file_by_folder(draft, writes, around);
  const bool own = !draft.has("file");
  const std::string place = own ? "dir" : "file";
  draft.set_default(place, std::string("."));
  make_absolute(draft, place);

  Bytes size = Bytes::max();
  for (const Value& value : draft.values(place)) {
    const Path path = std::get<std::string>(value);
    if (own) check_folder(path);
    if (draft.has("size")) continue;
    size = std::min(size, own ? size_for_folder(path, draft, around) : size_for_file(path, draft, writes));
  }
  draft.set_default("size", size);
}

}  // namespace pitot
