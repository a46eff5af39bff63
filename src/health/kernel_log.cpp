// Xid errors, which NVIDIA's driver writes to the kernel's log.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "health/health.hpp"
#include "system/fd.hpp"

namespace pitot {
namespace {

constexpr Seconds recent = 24h;

struct Xid {
  std::uint64_t code;
  Verdict verdict;
  const char* meaning;
};
// A pass is a fault of the program that was running. Codes that are not here earn a warning.
constexpr Xid xids[] = {
    {13, Verdict::pass, ""},
    {31, Verdict::pass, ""},
    {43, Verdict::pass, ""},
    {45, Verdict::pass, ""},
    {48, Verdict::fail, "a double-bit ECC error"},
    {63, Verdict::warn, "memory was retired or remapped"},
    {64, Verdict::fail, "memory could not be retired or remapped"},
    {74, Verdict::fail, "an NVLink error"},
    {79, Verdict::fail, "it fell off the bus"},
    {92, Verdict::warn, "many single-bit ECC errors"},
    {94, Verdict::warn, "a contained ECC error"},
    {95, Verdict::fail, "an uncontained ECC error"},
    {119, Verdict::fail, "its system processor timed out"},
    {120, Verdict::fail, "its system processor failed"},
};

// The device gives one record for each read, EPIPE where some were overwritten meanwhile, and EAGAIN at its
// end. Nothing if it cannot be read that far.
std::optional<std::string> read_log(const Path& root) {
  const Fd log = Fd::open(root / "dev/kmsg", O_RDONLY | O_NONBLOCK);
  if (!log) return std::nullopt;
  std::string text;
  std::array<char, 8192> record;
  for (;;) {
    const ssize_t got = ::read(log.get(), record.data(), record.size());
    if (got > 0) text.append(record.data(), static_cast<std::size_t>(got));
    if (got == 0 || (got < 0 && errno == EAGAIN)) return text;
    if (got < 0 && errno != EPIPE && errno != EINTR) return std::nullopt;
  }
}

}  // namespace

Findings inspect_kernel_log(const Evidence& evidence) {
  if (std::ranges::count(evidence.bus, PciKind::nvidia_gpu, &PciDevice::kind) == 0) return {};
  const auto log = read_log(evidence.root);
  if (!log)
    return {{Verdict::warn,
             {},
             {"log-unread", "the kernel's log may not be read, so Xid errors were not looked for",
              "Run the check as root."}}};
  const Seconds uptime{
      real_number(split(read_attribute(evidence.root / "proc/uptime"), ' ').front()).value_or(0)};

  // "4,1234,5678901,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=..., GPU has fallen off the bus."
  constexpr std::string_view mark = "NVRM: Xid (";
  Findings findings;
  std::set<std::pair<std::string, std::uint64_t>> seen;
  for (const std::string& line : split(*log, '\n')) {
    const auto start = line.find(mark);
    const auto end = line.find("): ", start);
    const Words fields = split(line, ',');
    if (end == std::string::npos || fields.size() < 3) continue;
    if (uptime - std::chrono::microseconds{whole_number(fields[2]).value_or(0)} > recent) continue;
    std::string pci = line.substr(start + mark.size(), end - start - mark.size());
    pci = plain_pci_address(words_of(pci.substr(pci.starts_with("PCI:") ? 4 : 0) + " ?").front());
    const std::uint64_t code = whole_number(split(line.substr(end + 3), ',').front()).value_or(0);
    const auto* known = std::ranges::find(xids, code, &Xid::code);
    const Xid xid =
        known != std::end(xids) ? *known : Xid{code, Verdict::warn, "see NVIDIA's catalogue of Xid errors"};
    if (xid.verdict == Verdict::pass || !seen.emplace(pci, code).second) continue;
    findings.push_back({xid.verdict,
                        {evidence.label(pci)},
                        {"xid", formatted("the kernel logged Xid {} in the last day: {}", code, xid.meaning),
                         "Read it with dmesg. Reboot, and return the GPU if it recurs."}});
  }
  return or_pass(findings, "xid", "no Xid error of the hardware in the last day");
}

}  // namespace pitot
