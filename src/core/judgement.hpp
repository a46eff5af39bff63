// What a run's results mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "core/review.hpp"
#include "core/text.hpp"

namespace pitot {

// From best to worst.
enum class Verdict { pass, warn, inconclusive, fail };

struct Finding {
  Verdict verdict = Verdict::warn;
  Words subject;
  Problem problem;
};

// The verdict on one result.
struct Ruling {
  // Nothing where the result is sound but no limit says whether it is fast enough, or where it is absent.
  std::optional<Verdict> verdict;
  std::string limit;  // What it was held to, in a few words.
  // More trials could change the verdict.
  bool undecided = false;
  // It lies past a limit, and has yet to be measured again.
  bool suspect = false;
};

// The numbers are the exit codes.
enum class Outcome { passed = 0, failed = 1, bad_usage = 2, unmeasured = 3, inconclusive = 4 };

struct Judgement {
  std::vector<Ruling> rulings;    // One for each of the run's results.
  std::vector<Finding> findings;  // The worst first.
  Outcome outcome = Outcome::passed;
  Words healthy;        // Of a scan: hosts among which no fault is left.
  std::string summary;  // The outcome in a sentence or two.

  // Where two settings or two runs were compared.
  std::vector<Comparison> comparisons;
  std::vector<Difference> differences;
  std::vector<Standing> ranking;  // Where there are several hosts: the slowest first.
};

}  // namespace pitot
