// A shortest path over the steps of the function. An edge is a step, a cascade
// or a stretch that stays within the limit, and its length is the cycles that
// it adds.

#include "Bands/Planner.h"

namespace mlir::armedge::bands {

/// These bound the time that planning takes, and that Vela takes afterwards.
static constexpr int64_t kLongestStretch = 64, kMostBands = 64,
                         kMostAddedSteps = 2000;

Planner::Planner(func::FuncOp function)
    : fusions(function), whole(Schedule::of(function, fusions)),
      liveBefore(whole.steps.size() + 1) {
  for (auto [index, tensor] : llvm::enumerate(whole.tensors))
    for (int64_t step = tensor.writer + 1; step <= tensor.lastReader; ++step)
      liveBefore[step].push_back(int64_t(index));
}

Planner::Surroundings Planner::survey(const StretchFinder &finder,
                                      int64_t first, int64_t last) const {
  Surroundings around;
  llvm::SmallDenseSet<int64_t, 16> kept;
  kept.insert_range(liveBefore[last + 1]);
  auto isInside = [&](int64_t step) {
    return step >= first && finder.contains(whole.steps[step].head);
  };
  for (int64_t step = first; step <= last; ++step) {
    if (!isInside(step))
      continue;
    around.replacedCycles += whole.steps[step].cycles;
    for (int64_t input : whole.steps[step].inputs)
      if (!isInside(whole.tensors[input].writer))
        kept.insert(input);
  }
  for (int64_t tensor : kept)
    around.wholeBytes += whole.tensors[tensor].bytes;

  for (int64_t step = first; step <= last; ++step) {
    if (isInside(step))
      continue;
    const Schedule::Step &other = whole.steps[step];
    int64_t bytes = other.ownBytes;
    for (int64_t tensor : kept)
      if (int64_t writer = whole.tensors[tensor].writer;
          writer < step && !isInside(writer))
        bytes += whole.tensors[tensor].bytes;
    for (int64_t tensor : liveBefore[step])
      if (!kept.contains(tensor) && !isInside(whole.tensors[tensor].writer))
        bytes += whole.tensors[tensor].bytes;
    around.peakBytes =
        std::max(around.peakBytes, bytes + whole.tensors[other.output].bytes);
  }
  return around;
}

/// Lower bands take less SRAM and more cycles, so this bisects.
void Planner::tryHeights(Stretch stretch, const Surroundings &around,
                         int64_t limit, int64_t first, const Route &before,
                         Route &best) const {
  int64_t rows = stretch.countRows(), low = 2;
  int64_t high = std::min<int64_t>(
      {rows, kMostBands, fusions.target.limits.maxConcatOperands});
  // The lowest come first, since most stretches do not fit even with those.
  for (int64_t count = high; low <= high; count = (low + high) / 2) {
    stretch.height = llvm::divideCeil(rows, count);
    int64_t bands = stretch.countBands();
    Schedule band = stretch.scheduleBand(fusions);
    int64_t bytes = around.wholeBytes + band.findPeak();
    int64_t addedSteps =
        before.addedSteps + (bands - 1) * int64_t(band.steps.size());
    double cycles = before.cycles + std::max(band.countCycles() * double(rows) /
                                                     double(stretch.height) -
                                                 around.replacedCycles,
                                             double(bands));
    if (bytes > limit) {
      if (cycles >= best.cycles || stretch.height == 1)
        return;
      low = llvm::divideCeil(rows, stretch.height - 1);
      continue;
    }
    high = bands - 1;
    if (cycles < best.cycles && addedSteps <= kMostAddedSteps)
      best = {cycles, addedSteps,
              std::max({before.peakBytes, around.peakBytes, bytes}), first,
              stretch};
  }
}

void Planner::tryStretches(int64_t last, int64_t axis, int64_t limit,
                           MutableArrayRef<Route> routes) const {
  Operation *op = whole.steps[last].last;
  StretchFinder finder(op, axis, fusions);
  if (!finder.contains(op))
    return;
  for (int64_t first = last;
       first >= std::max<int64_t>(last - kLongestStretch + 1, 0); --first) {
    Operation *stop = first > 0 ? whole.steps[first - 1].last : nullptr;
    if (stop && !stop->isBeforeInBlock(op))
      return;
    while (op->getPrevNode() != stop)
      finder.offer(op = op->getPrevNode());
    if (routes[first].cycles >= routes[last + 1].cycles ||
        !finder.contains(whole.steps[first].head))
      continue;
    Surroundings around = survey(finder, first, last);
    if (std::max(around.wholeBytes, around.peakBytes) > limit)
      continue;
    if (std::optional<Stretch> stretch = finder.get())
      tryHeights(std::move(*stretch), around, limit, first, routes[first],
                 routes[last + 1]);
  }
}

std::optional<Plan> Planner::plan(int64_t limit, double mostCycles) const {
  double plainCycles = whole.countCycles();
  auto count = int64_t(whole.steps.size());
  std::vector<Route> routes(count + 1);
  routes[0].cycles = 0;
  for (int64_t last = 0; last < count; ++last) {
    Route &best = routes[last + 1];
    whole.forEachRun(last, [&](int64_t first, int64_t bytes) {
      const Route &before = routes[first];
      int64_t peak = std::max(before.peakBytes, bytes);
      if (bytes <= limit && std::pair(before.cycles, peak) <
                                std::pair(best.cycles, best.peakBytes))
        best = {before.cycles, before.addedSteps, peak, first};
    });
    Value result = whole.steps[last].last->getResult(0);
    if (whole.tensors[whole.steps[last].output].bytes < limit)
      for (int64_t axis = 0; axis < getRank(result) - 1; ++axis)
        if (getShape(result)[axis] > 1)
          tryStretches(last, axis, limit, routes);
    if (plainCycles + best.cycles > mostCycles)
      best = Route();
  }

  if (std::isinf(routes.back().cycles))
    return std::nullopt;
  Plan plan{{}, routes.back().peakBytes, plainCycles + routes.back().cycles};
  for (int64_t step = count; step > 0; step = routes[step].from)
    if (routes[step].stretch)
      plan.stretches.push_back(std::move(*routes[step].stretch));
  std::ranges::reverse(plan.stretches);
  return plan;
}

} // namespace mlir::armedge::bands
