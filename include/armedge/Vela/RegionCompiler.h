// Has Vela compile the regions in the background, and verifies their binaries.

#ifndef ARMEDGE_VELA_REGIONCOMPILER_H
#define ARMEDGE_VELA_REGIONCOMPILER_H

#include "armedge/Artifact/TestVectors.h"
#include "armedge/Vela/Budget.h"
#include "armedge/Vela/RegionGraph.h"
#include "llvm/Support/ThreadPool.h"

#include <deque>

namespace mlir::armedge {

class Refiner;

class RegionCompiler {
public:
  /// A trial only gives costs: it takes one thread, verifies nothing, and looks
  /// for no layer to blame. Its error is a `VelaFailure` if the model is at
  /// fault, also for exceeding the budget.
  enum class Purpose { Result, Trial };

  /// What the model would take with these binaries, in each form to be emitted.
  using FormMeter =
      function_ref<Expected<std::vector<MemoryUse>>(ArrayRef<CompiledRegion>)>;

  /// Cuts a region's TOSA into bands for so many bytes, and readies it for
  /// Vela.
  using BandCutter = std::function<LogicalResult(ModuleOp, int64_t bytes)>;

  /// `job` tells all but the TOSA file.
  RegionCompiler(Vela &vela, VelaJob job, Budget budget,
                 Purpose purpose = Purpose::Result, BandCutter cutBands = {});

  /// `tosa` is `function` serialized. The function is not needed afterwards.
  /// If it has a `standIn` with run-time weights, Vela gets that, and the plain
  /// graph only where no right binary comes of it.
  void start(func::FuncOp function, std::shared_ptr<const std::string> tosa,
             func::FuncOp standIn = {});

  /// The results in the order of `start`, or the first error. Their origins
  /// live as long as this object. A trial needs no `vectors`.
  Expected<std::vector<CompiledRegion>> wait(ArrayRef<TestVectors> vectors = {},
                                             FormMeter meter = nullptr);

  /// Vela's cycles for all regions, with nothing verified; 0 if it failed.
  int64_t waitForCycles();

  /// Whether Vela's own schedules leave some region over the budget.
  bool isShortOfSram();

  const Budget &getBudget() const { return budget; }

private:
  struct Task {
    RegionGraph graph;
    SmallVector<Origin, 0> origins;
    /// The limits that its last search had.
    Budget limits;
    CompiledRegion result;
    std::shared_ptr<Refiner> refiner;
    /// What the search found, if the result is that refined.
    std::optional<CompiledRegion> unrefined;
    std::string error;
    bool isModelAtFault = false;
    /// While `graph` is a stand-in, the task that it stands in for.
    std::unique_ptr<Task> plain;
    std::string standInFailure;
  };

  static Task makeTask(func::FuncOp function,
                       std::shared_ptr<const std::string> tosa);
  static void giveUpStandIn(Task &task, std::string reason);

  Expected<CompiledRegion> attempt(const Task &task,
                                   ArrayRef<std::string> flags) const;
  Error searchNow(Task &task) const;
  void search(Task &task, const Budget &limits);
  Error waitForSearches();
  Error refine(Task &task);
  Error makeRoom(FormMeter meter);
  Error verify(Task &task, const TestVectors &vectors);
  Error explain(const Task &task, VelaJob failed, Error error) const;

  Vela &vela;
  VelaJob job;
  Budget budget;
  bool isTrial;
  BandCutter cutBands;
  std::deque<Task> tasks;
  std::atomic<bool> hasFailed = false;
  /// Last, so that it is joined while the rest still lives.
  llvm::DefaultThreadPool pool;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_REGIONCOMPILER_H
