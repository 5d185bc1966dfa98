// Runs a model over samples: in float, or with chosen observers rounding.

#ifndef ARMEDGE_EXECUTION_SIMULATION_H
#define ARMEDGE_EXECUTION_SIMULATION_H

#include "armedge/Data/Samples.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// The samples at `path`, for the inputs of `function`.
Expected<std::unique_ptr<Samples>> openSamples(func::FuncOp function,
                                               StringRef path);

/// Up to `limit` of `total` samples, spread evenly. A stream gives its first
/// ones instead, since each needs the state that the one before has left.
std::vector<size_t> chooseSamples(size_t total, size_t limit, bool isStream);

/// The part of the work on a sample whose result depends on the order of the
/// samples, such as adding to a sum of floats. It may be empty.
using OrderedStep = llvm::unique_function<Error()>;

/// Calls `run` on the samples at `indices`, on up to `threads` at once, and
/// then the steps that it returns, in order. If there is `state`, which `run`
/// advances and each stream starts with, the samples take turns.
Error forEachSample(const Samples &samples, ArrayRef<size_t> indices,
                    Sample state, size_t threads,
                    function_ref<Expected<OrderedStep>(
                        size_t index, Sample inputs, Sample &state)>
                        run);

/// Calls `run` for each index below `count`, side by side. Of several errors,
/// it returns the first.
Error runInParallel(size_t count, function_ref<Error(size_t)> run);

/// What `values` come to in the type that `observer` has been given.
HostTensor roundAsObserved(const HostTensor &values, ObserveOp observer);

/// A tensor for each sample, or one that holds for them all.
using Batch = std::vector<HostTensor>;
using Batches = DenseMap<Value, Batch>;

/// On the module, an `array<i64>` in ascending order: a simulation shows only
/// these samples, so that the others can judge the result.
inline constexpr StringLiteral kFittedSamplesMark = "armedge.fitted_samples";

/// A float function and its samples. A limit takes an even spread of them. The
/// steps of a stream between those still run, unseen.
class Simulation {
public:
  /// Sees each computed tensor, on several threads at once.
  using Tap = function_ref<OrderedStep(Value, const HostTensor &)>;

  static Expected<Simulation> open(func::FuncOp function,
                                   StringRef samplesPath);

  func::FuncOp getFunction() const { return function; }
  size_t getNumSamples() const { return shown.size(); }

  /// Runs up to `limit` samples in float, and keeps no tensor.
  Error stream(StringRef label, size_t limit, Tap tap) const;

  /// Runs them one at a time, and shows `use` the `wanted` tensors of each. A
  /// stream gives a few runs of steps, and `follows` holds within those.
  Error record(size_t limit, const DenseSet<Value> &wanted,
               function_ref<Error(const Batches &, bool follows)> use) const;

  /// The inputs of up to `limit` samples of a model without state.
  Expected<Batches> readInputs(size_t limit) const;

private:
  friend class Replay;
  std::vector<size_t> choose(size_t limit, size_t runLength = 1) const;
  Error run(ArrayRef<size_t> chosen, size_t threads, Tap tap,
            function_ref<Error(size_t index)> afterSample) const;

  func::FuncOp function;
  std::unique_ptr<Samples> samples;
  std::vector<size_t> shown;
  Sample initialState;
  DenseMap<Value, Operation *> lastReaders;
};

/// Runs a function one op at a time on a batch, so that the caller can look at
/// a result, or change it, before it is read.
class Replay {
public:
  /// The operands in `rounded` belong to observers or read them, and round as
  /// those say. A value that is not run here comes from `known`, which must
  /// outlive this object, or else is stored.
  Replay(const Simulation &simulation, ArrayRef<OpOperand *> rounded,
         const Batches *known = nullptr);

  /// Frees each tensor as soon as its last reader has used it.
  Error run(Operation *op);

  /// Runs all ops after those of the last call, up to and including `last`.
  Error runThrough(Operation *last);

  /// What `use` reads on one sample.
  HostTensor read(OpOperand &use, size_t sample) const;

  Batches values;

private:
  const Batch *find(Value value) const;

  const Simulation &simulation;
  DenseSet<OpOperand *> rounded;
  const Batches *known;
  Operation *lastRun = nullptr;
};

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_SIMULATION_H
