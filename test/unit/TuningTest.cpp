// The searches' arithmetic, on made-up layers and a made-up Vela.

#include "FrontierSearch.h"
#include "armedge/Vela/Budget.h"
#include "armedge/Vela/Vela.h"

#include <cmath>
#include <gtest/gtest.h>

namespace mlir::armedge {
namespace {

using RuleTexts = std::vector<std::string>;

RuleTexts getTexts(const PrecisionFrontier &frontier, size_t count) {
  RuleTexts texts;
  for (const Rule &rule : frontier.getRules(count))
    texts.push_back(rule.str());
  return texts;
}

PrecisionFrontier::LayerOptions
makeLayer(const std::string &node,
          std::vector<PrecisionFrontier::Option> options) {
  return {{.selector = Rule::Selector::Node, .names = {node}},
          std::move(options)};
}

/// A layer whose `noise` goes away with 16 bits, for `cost`.
PrecisionFrontier::LayerOptions makeWidenable(const std::string &node,
                                              double noise, double cost) {
  return makeLayer(node, {{{8, 8}, {noise}, 0}, {{16, 8}, {0}, cost}});
}

TEST(PrecisionFrontier, TakesTheBestGainForItsCostFirst) {
  PrecisionFrontier frontier({makeWidenable("a", 0.4, 1000),
                              makeWidenable("b", 0.1, 10),
                              makeWidenable("c", 0.2, 100)});
  ASSERT_EQ(frontier.size(), 3);
  EXPECT_EQ(getTexts(frontier, 0), RuleTexts());
  EXPECT_EQ(getTexts(frontier, 1), RuleTexts{"node b = a16w8"});
  EXPECT_EQ(getTexts(frontier, 2), RuleTexts{"node b c = a16w8"});
  EXPECT_EQ(frontier.getCost(2), 110);
  EXPECT_DOUBLE_EQ(frontier.getRemainingNoise(1)[0], 0.6);
  EXPECT_EQ(frontier.getRemainingNoise(3)[0], 0);
}

TEST(PrecisionFrontier, LeavesOutOptionsAboveTheConvexHull) {
  // a16w4 lies above the line from a8w4 to int8, and a16w2 is worse than a8w4
  // on both counts.
  PrecisionFrontier frontier({makeLayer("a", {{{8, 8}, {0.1}, 200},
                                              {{16, 8}, {0.05}, 400},
                                              {{8, 4}, {0.5}, 100},
                                              {{16, 4}, {0.45}, 150},
                                              {{16, 2}, {0.9}, 120}})});
  ASSERT_EQ(frontier.size(), 2);
  EXPECT_EQ(getTexts(frontier, 0), RuleTexts{"node a = a8w4"});
  EXPECT_EQ(getTexts(frontier, 1), RuleTexts());
  EXPECT_EQ(getTexts(frontier, 2), RuleTexts{"node a = a16w8"});
  EXPECT_EQ(frontier.countStepsToPlain(), 1);
}

TEST(PrecisionFrontier, WidensALayerThatShowedNoNoiseLast) {
  PrecisionFrontier frontier(
      {makeWidenable("quiet", 0, 1), makeWidenable("noisy", 0.1, 1000)});
  ASSERT_EQ(frontier.size(), 2);
  EXPECT_EQ(getTexts(frontier, 1), RuleTexts{"node noisy = a16w8"});
}

/// Each step halves the estimated noise, from about `noise` times the allowed.
PrecisionFrontier makeHalvingFrontier(double noise) {
  std::vector<PrecisionFrontier::LayerOptions> layers;
  for (int index : llvm::seq(16))
    layers.push_back(makeWidenable(std::to_string(index),
                                   std::ldexp(noise / 2, -index), 100));
  return PrecisionFrontier(layers);
}

struct SearchRecord {
  std::vector<size_t> tried;
  std::optional<size_t> fewestPassing;
};

/// Searches a model with `factor` times the estimated noise, and a `floor` of
/// it that no step takes away.
SearchRecord runSearch(FrontierSearch search, const PrecisionFrontier &frontier,
                       double factor, double floor) {
  SearchRecord record;
  while (std::optional<size_t> count = search.propose()) {
    record.tried.push_back(*count);
    if (search.record(*count,
                      {factor * frontier.getRemainingNoise(*count)[0] + floor}))
      record.fewestPassing = count;
  }
  return record;
}

TEST(FrontierSearch, FindsTheFewestStepsDespiteAWrongEstimate) {
  PrecisionFrontier frontier = makeHalvingFrontier(126);
  for (auto [factor, steps] : {std::pair{0.8, 7}, {0.1, 4}, {10.0, 11}}) {
    SearchRecord record = runSearch({frontier, 8}, frontier, factor, 0);
    EXPECT_LE(record.tried.size(), 4) << factor;
    EXPECT_EQ(record.fewestPassing, steps) << factor;
  }
}

TEST(FrontierSearch, TriesOnlyThePlainModelIfThatPasses) {
  PrecisionFrontier frontier = makeHalvingFrontier(0.8);
  SearchRecord record = runSearch({frontier, 8}, frontier, 1, 0);
  EXPECT_EQ(record.tried, std::vector<size_t>{0});
  EXPECT_EQ(record.fewestPassing, 0);
}

TEST(FrontierSearch, GivesUpOnlyAfterTheLastStep) {
  PrecisionFrontier frontier = makeHalvingFrontier(126);
  SearchRecord record = runSearch({frontier, 8}, frontier, 1, 12);
  EXPECT_EQ(record.tried.back(), frontier.size());
  EXPECT_EQ(record.fewestPassing, std::nullopt);
}

TEST(FrontierSearch, LeavesRoomForTheNoiseThatTheLastStepKeeps) {
  PrecisionFrontier frontier = makeHalvingFrontier(126);
  FrontierSearch search(frontier, 8);
  search.startFrom(frontier.size(), {0.7});
  SearchRecord record = runSearch(search, frontier, 1, 0.7);
  EXPECT_EQ(record.tried.front(), 9);
  EXPECT_EQ(record.fewestPassing, 9);
}

TEST(FrontierSearch, PassesOverACostlyStepThatGivesMoreThanIsNeeded) {
  PrecisionFrontier frontier({makeWidenable("costly", 0.8, 1000),
                              makeWidenable("cheap", 0.15, 200),
                              makeWidenable("other", 0.1, 200)});
  frontier.cycles = 10000;
  FrontierSearch search(frontier, 8);
  EXPECT_FALSE(search.record(0, {1.05}));
  EXPECT_TRUE(search.record(1, {0.25}));
  EXPECT_EQ(search.propose(), std::nullopt);
  ASSERT_TRUE(search.passOverCostlyStep());
  ASSERT_EQ(search.propose(), 1);
  EXPECT_EQ(getTexts(search.getFrontier(), 1), RuleTexts{"node cheap = a16w8"});
  EXPECT_TRUE(search.record(1, {0.9}));
  EXPECT_FALSE(search.passOverCostlyStep());
}

/// Needs from 100 to 1000 bytes of SRAM, is slower with less, overshoots the
/// arena's size by 50, and gives up on a tiny arena.
Expected<CompiledRegion> compileWithMadeUpVela(ArrayRef<std::string> flags) {
  int64_t sram = flags.empty() ? 1000 : 100;
  if (StringRef size = flags.empty() ? StringRef() : flags[0];
      size.consume_front("--arena-cache-size="))
    sram = std::stoll(size.str()) + 50;
  if (sram < 100)
    return llvm::make_error<VelaFailure>("too little memory");
  CompiledRegion region;
  region.vela.cost = {.cycles = 2000 - sram, .sramBytes = sram};
  return region;
}

int64_t findSram(Budget budget) {
  return llvm::cantFail(budget.search(compileWithMadeUpVela))
      .vela.cost.sramBytes;
}

TEST(Budget, RunsVelaOnceIfTheResultFits) {
  int runs = 0;
  llvm::cantFail(Budget{.sram = 1000}.search([&](ArrayRef<std::string> flags) {
    ++runs;
    return compileWithMadeUpVela(flags);
  }));
  EXPECT_EQ(runs, 1);
}

TEST(Budget, UsesMostOfTheSramThoughVelaOvershoots) {
  EXPECT_LE(findSram({.sram = 600}), 600);
  EXPECT_GE(findSram({.sram = 600}), 560);
}

TEST(Budget, GivesTheLeastSramIfAskedOrIfNothingFits) {
  EXPECT_EQ(findSram({.wantsLeastSram = true}), 100);
  EXPECT_EQ(findSram({.sram = 10}), 100);
}

CompiledRegion makeRegion(int64_t sram, size_t binaryBytes) {
  CompiledRegion region{.binary = std::string(binaryBytes, '\0')};
  region.vela.cost.sramBytes = sram;
  return region;
}

TEST(Budget, LeavesRoomForTheWeightsOfOtherRegions) {
  Budget budget{.sram = 1000, .keepsWeightsInSram = true};
  CompiledRegion regions[] = {makeRegion(800, 100), makeRegion(200, 300)};
  EXPECT_EQ(budget.leaveRoom(regions, {}, 0, budget).value_or(Budget()).sram,
            700);
  EXPECT_FALSE(budget.leaveRoom(regions, {}, 1, budget));
}

TEST(Budget, BlamesWeightsThatNoChipHolds) {
  Origin origins[] = {{.description = "wide", .resultElements = 9},
                      {.description = "heavy", .constantElements = 9}};
  CompiledRegion region = makeRegion(1000, 9 << 20);
  region.origins = origins;
  auto warn = [&](Budget budget) {
    return budget.compareWithChips(region, getDefaultTarget()).value_or("");
  };
  EXPECT_TRUE(StringRef(warn({.keepsWeightsInSram = true}))
                  .contains("heavy has the most weights"));
  EXPECT_EQ(warn({}), "");
  EXPECT_EQ(warn({.sram = 10 << 20, .keepsWeightsInSram = true}), "");
}

} // namespace
} // namespace mlir::armedge
