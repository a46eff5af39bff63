#include "plan/planner.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "plan/lockstep.hpp"
#include "plan/rings.hpp"
#include "plan/schedule.hpp"

namespace pitot {
namespace {

// Of the 1% by which a plan may miss the bound, rounding to whole pieces may take this much.
constexpr double rounding_slack = 0.003;
constexpr double close_enough = 1.006;
// A broadcast must fill and drain its trees, and each halving of that loss doubles its copies.
constexpr double close_enough_broadcast = 1.12;
constexpr std::size_t most_copies = 20'000;

// Keeps the best of the plans that it is shown.
class Contest {
 public:
  Contest(const Network& network, const Brief& brief) : network_(network), brief_(brief) {}

  void aim_at(double cost) { aim_ = cost; }
  // No later plan, which would have more copies, can be much better.
  bool is_won() const { return best_ && best_cost_ <= aim_; }
  double best_cost() const { return best_cost_; }
  double best_score() const { return best_score_; }
  Plan winner() && { return std::move(*best_); }

  // A later one must be clearly better, since the earlier are the simpler.
  void enter(Plan plan) {
    if (plan.paths.size() * (plan.steps() + 1) > most_stops && best_) return;
    const std::vector<Hop> hops = hops_of(plan, path_amounts(plan, brief_.task.shares));
    const double cost = timing_of(hops, network_, brief_.mode).finish;
    // A scatter or a gather ends with a relay's last piece, and halving that gains ever less for twice the
    // copies.
    const bool is_rooted = brief_.task.type == Movement::scatter || brief_.task.type == Movement::gather;
    const double score = brief_.share
                             ? predicted_time(hops, network_, brief_.mode, *brief_.share).count()
                             : cost * (1 + (is_rooted ? static_cast<double>(hops.size()) * 1e-4 : 0));
    if (score >= best_score_ * 0.999) return;
    best_ = std::move(plan);
    best_cost_ = cost;
    best_score_ = score;
  }

  void enter(const Packing& packing, const Timetable& schedule) {
    enter(plan_of(packing, schedule, brief_.task, network_));
  }

  void enter(const Packing& packing) {
    const bool is_broadcast = brief_.task.type == Movement::broadcast;
    if (brief_.task.type == Movement::all2all && network_.is_shared &&
        packing.copies() == packing.parcels.size())
      enter(packing, in_rotation(packing, network_.gpus));
    if (!is_broadcast) enter(packing, in_layers(packing, network_));
    // Shared channels take far longer to time.
    const std::size_t effort = packing.copies() * (network_.is_shared ? packing.copies() / 8 + 1 : 1);
    const std::size_t variants = std::clamp<std::size_t>(60'000 / (effort + 1), 1, is_broadcast ? 6 : 24);
    for (std::uint64_t variant = 0; variant < variants && !is_won(); ++variant)
      enter(packing, by_urgency(packing, network_, variant, is_broadcast));
  }

 private:
  const Network& network_;
  const Brief& brief_;
  double aim_ = 0;
  std::optional<Plan> best_;
  double best_cost_ = HUGE_VAL;
  double best_score_ = HUGE_VAL;
};

Plan direct_plan(const Task& task, std::size_t gpus) {
  Plan plan{.type = task.type, .gpus = gpus, .root = task.root};
  for (std::size_t from = 0; from < gpus; ++from) {
    for (std::size_t to = 0; to < gpus; ++to) {
      if (has_share(task.type, task.root, from, to))
        plan.paths.push_back({{from, to}, task.type == Movement::broadcast ? 0U : 1U});
    }
  }
  return plan;
}

// The ways with the fewest copies, with no thought for their load.
Packing on_shortest_ways(const Network& network, const Task& task) {
  Prices prices(network.gpus, std::vector<double>(network.gpus, HUGE_VAL));
  for (std::size_t cell = 0; cell < network.gpus * network.gpus; ++cell) {
    const std::size_t from = cell / network.gpus;
    const std::size_t to = cell % network.gpus;
    if (network.joins(from, to)) prices[from][to] = 1 + 1e-3 / network.capacity(from, to);
  }
  if (task.type == Movement::broadcast) return {1, {{shallow_tree(prices, task.root, 1), 1, 1}}};
  Packing packing;
  for (std::size_t from = 0; from < network.gpus; ++from) {
    for (Way& way : cheapest_paths(prices, from)) {
      if (const double share = way.empty() ? 0 : task.shares[from][way.back().to]; share > 0)
        packing.parcels.push_back({std::move(way), 1, share});
    }
  }
  return packing;
}

// Few pieces that meet the bound exactly are preferred, unless coming near it saves a tenth of the copies.
Packing best_packing(const std::vector<Split>& splits, double bound, const Network& network) {
  std::optional<Packing> best;
  double least = HUGE_VAL;
  for (const Split& split : splits) {
    for (const bool exact : {true, false}) {
      std::optional<Packing> packing =
          packed_within(split, bound * (1 + (exact ? 1e-5 : rounding_slack)), exact ? 120 : 20'000, network);
      const double score =
          packing ? static_cast<double>(packing->copies()) * (exact ? 1 : 1.1) + std::log2(packing->chunks)
                  : HUGE_VAL;
      if (score < least) best = packing;
      least = std::min(least, score);
      if (packing) break;
    }
  }
  return best ? *best : packed(splits[0], 20'000, network);
}

// Smaller parcels overlap better. They are halved for as long as that pays.
void refine(Packing packing, Contest& contest) {
  contest.enter(packing);
  double largest = 0;
  for (const Parcel& parcel : packing.parcels)
    largest = std::max(largest, parcel.way.size() > 1 ? parcel.amount : 0);
  for (int idle = 0; !contest.is_won() && idle < 2 && largest > 0 && packing.copies() * 2 <= most_copies &&
                     packing.chunks * 2 <= most_chunks;) {
    const double before = contest.best_score();
    packing = halved(std::move(packing), largest * 0.51);
    largest /= 2;
    contest.enter(packing);
    idle = contest.best_score() < before * 0.997 ? 0 : idle + 1;
  }
}

// In more and more pieces, until that no longer pays.
void pipeline(const std::function<std::vector<Packing>(Count)>& packings_of, Count least,
              const Network& network, Contest& contest) {
  const std::size_t most = network.is_shared ? most_copies / 4 : most_copies / 2;
  for (Count chunks = least, idle = 0; !contest.is_won() && idle < 3 && chunks * network.gpus <= most;
       chunks *= 2) {
    const double before = contest.best_score();
    for (Packing& packing : packings_of(chunks)) contest.enter(in_single_pieces(std::move(packing)));
    idle = contest.best_score() < before * 0.99 ? 0 : idle + 1;
  }
}

void enter_rings(const Network& network, const Task& task, Contest& contest) {
  const Packing rings = packed_on_rings(network, task);
  if (task.type != Movement::broadcast) {
    contest.enter(rings);
    return;
  }
  contest.aim_at(close_enough_broadcast / static_cast<double>(rings.chunks));
  pipeline(
      [&](Count chunks) {
        Packing finer{chunks, rings.parcels};
        for (Parcel& parcel : finer.parcels) parcel.chunks = chunks / rings.chunks;
        return std::vector{finer};
      },
      rings.chunks, network, contest);
}

// Behind a switch, no tree is better than a chain.
void enter_chain(const Network& network, std::size_t root, Contest& contest) {
  Way chain;
  for (std::size_t gpu = root; chain.size() + 1 < network.gpus; gpu = chain.back().to) {
    chain.push_back({gpu, (gpu + 1) % network.gpus});
    if (!network.joins(gpu, chain.back().to)) return;
  }
  pipeline([&](Count chunks) { return std::vector<Packing>{{chunks, {{chain, chunks, 1}}}}; }, 1, network,
           contest);
}

// With ever more waves of the same trees.
void enter_waves(const Packing& wave, const Network& network, Contest& contest) {
  const Packing pieces = in_single_pieces(wave);
  for (Count waves = 1; !contest.is_won() && pieces.copies() * waves <= most_copies / 2;
       waves += 1 + waves / 2) {
    Packing all{wave.chunks * waves};
    for (Count i = 0; i < waves; ++i)
      all.parcels.insert(all.parcels.end(), pieces.parcels.begin(), pieces.parcels.end());
    contest.enter(all, in_waves(all, network.gpus, pieces.parcels.size()));
  }
}

// More steps can only help, but make a far larger program.
// Where other plans have come near, the fewest steps will not beat them, so `head_start` are passed over.
void enter_lockstep(const Network& network, const Task& task, std::size_t head_start, Contest& contest) {
  std::size_t least = 0;
  for (const Parcel& parcel : on_shortest_ways(network, task).parcels)
    least = std::max(least, parcel.way.size());
  const std::size_t demands = demands_of(task).size();
  const std::size_t most = least > 0 ? std::min(least + 6, 3000 / demands) : 0;
  for (std::size_t steps = std::max({std::min(least + head_start, most), least, std::size_t{1}});
       steps <= most && !contest.is_won(); ++steps) {
    const auto [packing, schedule] = in_lockstep(network, task, steps);
    contest.enter(packing, schedule);
  }
}

double enter_optimal(const Network& network, const Brief& brief, Contest& contest) {
  FlowProblem problem(network, brief.task);
  const bool is_broadcast = brief.task.type == Movement::broadcast;
  const std::vector<Split> splits =
      problem.splits(is_broadcast ? 2 : (network.gpus <= 8 ? 36 : (network.gpus <= 32 ? 6 : 2)));
  contest.aim_at(problem.bound() * (is_broadcast ? close_enough_broadcast : close_enough));
  if (brief.share) contest.enter(on_shortest_ways(network, brief.task));
  if (is_broadcast) {
    const auto packings_of = [&](Count chunks) {
      return std::vector{packed(splits[0], chunks, network), packed(splits[1], chunks, network)};
    };
    const std::optional<Packing> even = packed_within(splits[1], problem.bound() * 1.02, 24, network);
    for (const Count few : brief.share ? std::vector<Count>{1, 2, 3} : std::vector<Count>{})
      contest.enter(in_single_pieces(packings_of(few)[1]));
    if (brief.mode == Mode::sync) enter_waves(even.value_or(packings_of(24)[1]), network, contest);
    if (network.is_shared) enter_chain(network, brief.task.root, contest);
    pipeline(packings_of, even ? even->chunks : 6, network, contest);
    return problem.bound();
  }
  for (const Count few : brief.share ? std::vector<Count>{1, 2} : std::vector<Count>{}) {
    std::vector<Packing> packings;
    packings.reserve(splits.size());
    for (const Split& split : splits) packings.push_back(packed(split, few, network));
    contest.enter(std::ranges::min(packings, {}, &Packing::load));
  }
  const Packing packing = best_packing(splits, problem.bound(), network);
  if (brief.mode == Mode::async) refine(packing, contest);
  if (brief.mode == Mode::sync) contest.enter(packing);
  // Where a few large shares are relayed far, steps that are chosen together beat any order of urgency.
  if (brief.mode == Mode::sync ||
      (brief.task.type == Movement::all2all && contest.best_cost() > problem.bound() * 1.03))
    enter_lockstep(network, brief.task, brief.mode == Mode::sync ? 0 : 3, contest);
  return problem.bound();
}

}  // namespace

Design make_plan(const Network& network, const Brief& brief) {
  check_root(brief.task.root, network.gpus);
  refuse_disconnected(network);
  if (brief.method == Method::direct || network.gpus == 1) return {direct_plan(brief.task, network.gpus)};
  Contest contest(network, brief);
  std::optional<double> bound;
  if (brief.method == Method::rings) enter_rings(network, brief.task, contest);
  if (brief.method == Method::optimal) bound = enter_optimal(network, brief, contest);
  if (brief.method == Method::optimal && brief.rival) contest.enter(*brief.rival);
  Design design{std::move(contest).winner(), bound};
  verify(design.plan);
  return design;
}

}  // namespace pitot
