// Searches Vela's options for the fastest result that fits the memory.

#ifndef ARMEDGE_VELA_BUDGET_H
#define ARMEDGE_VELA_BUDGET_H

#include "armedge/Artifact/CompiledRegion.h"
#include "armedge/Support/Target.h"

namespace mlir::armedge {

/// A result that is sound, but does not fit.
class OverBudget : public llvm::ErrorInfo<OverBudget, llvm::StringError> {
public:
  explicit OverBudget(const std::string &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

/// In bytes; 0 sets no limit.
struct Budget {
  /// Compiles a region with further flags for Vela.
  using Attempt =
      function_ref<Expected<CompiledRegion>(ArrayRef<std::string> flags)>;

  static constexpr const char *kLeastSramFlag = "--optimise=Size";

  static std::string getArenaFlag(int64_t bytes);

  bool isSet() const { return sram || flash; }

  /// With the weights, if those lie there.
  int64_t getSram(const CompiledRegion &region) const;
  int64_t getSramExcess(const CompiledRegion &region) const;
  bool isMetBy(const CompiledRegion &region) const;

  /// Whether `region` exceeds the limits by less than `other`, or else is
  /// nearer to the goal. With `weighsCycles`, even the least SRAM is not worth
  /// many cycles for a few bytes.
  bool prefers(const CompiledRegion &region, const CompiledRegion &other,
               bool weighsCycles = false) const;

  /// The fastest result that fits, or else the one that comes nearest.
  Expected<CompiledRegion> search(Attempt attempt) const;

  /// Where the whole model exceeds this budget in one of its `forms`: the
  /// limits for one region that leave room for all else. None unless they ask
  /// more of it than those that it `was` searched with.
  std::optional<Budget> leaveRoom(ArrayRef<CompiledRegion> regions,
                                  ArrayRef<MemoryUse> forms, size_t index,
                                  const Budget &was) const;

  /// Tells what a whole model needs beyond the budget, and which layer is to
  /// blame. The regions must have profiles.
  Error check(ArrayRef<CompiledRegion> regions,
              ArrayRef<MemoryUse> forms) const;

  /// A warning if no budget tells the SRAM, and no chip has enough.
  std::optional<std::string> compareWithChips(ArrayRef<CompiledRegion> regions,
                                              const Target &target) const;

  int64_t sram = 0;
  int64_t flash = 0;
  /// Within the limits, prefers less SRAM to fewer cycles.
  bool wantsLeastSram = false;
  bool keepsWeightsInSram = false;
  /// Spends the SRAM that the limit leaves on cycles, and none that gains none.
  bool wantsFewestCycles = false;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_BUDGET_H
