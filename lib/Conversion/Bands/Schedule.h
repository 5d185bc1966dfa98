// About how much SRAM, and how many cycles, Vela's smallest schedule takes for
// a run of TOSA ops.

#ifndef ARMEDGE_CONVERSION_BANDS_SCHEDULE_H
#define ARMEDGE_CONVERSION_BANDS_SCHEDULE_H

#include "Bands/Band.h"

namespace mlir::armedge::bands {

/// What Vela makes of each op of a function.
class Fusions {
public:
  enum class Role {
    Constant,
    /// An operation of the NPU, or the first op of one.
    Head,
    /// Runs as a part of the op before it.
    Tail,
    /// A RESCALE that runs as a part of its reader.
    Widening,
  };

  explicit Fusions(func::FuncOp function);

  Role getRole(Operation *op) const { return roles.lookup_or(op, Role::Head); }
  bool isConstant(Value value) const {
    return getRole(value.getDefiningOp()) == Role::Constant;
  }
  /// Whether `value` exists only inside an operation of the NPU.
  bool isInner(Value value) const;

  const Target &target;

private:
  DenseMap<Operation *, Role> roles;
};

class Schedule {
public:
  static constexpr int64_t kNone = -1;

  struct Tensor {
    int64_t bytes = 0;
    /// Of a row in a rolling buffer; 0 if it cannot roll.
    int64_t rowBytes = 0;
    int64_t writer = kNone, lastReader = kNone, readers = 0;
  };

  /// One operation of the NPU.
  struct Step {
    Operation *head, *last;
    SmallVector<int64_t, 2> inputs;
    int64_t output = kNone;
    /// What only this step needs, beside its tensors.
    int64_t ownBytes = 0;
    double cycles = 0;
    /// Whether it can be part of a cascade, and how it then moves down.
    std::optional<Sliding> sliding;
  };

  explicit Schedule(const Fusions &fusions) : fusions(fusions) {}

  static Schedule of(func::FuncOp function, const Fusions &fusions);

  /// Takes the ops in order, each with the shape that its result is to have.
  /// An operand that no earlier op gave is a slice of something else's tensor.
  void add(Operation *op, ArrayRef<int64_t> shape);
  /// Makes `value` part of something else's tensor.
  void disown(Value value);
  /// To be called after the last op.
  void finish();

  /// Each way to run the steps from some `first` to `last` at once: the step
  /// alone, and the cascades that end in it.
  void forEachRun(int64_t last,
                  function_ref<void(int64_t first, int64_t bytes)> visit) const;
  /// With the best cascades.
  int64_t findPeak() const;
  double countCycles() const;

  std::vector<Tensor> tensors;
  std::vector<Step> steps;

private:
  /// How a value lies in a tensor.
  struct View {
    int64_t tensor = kNone;
    bool isSliced = true;
  };

  void resize(int64_t tensor, Value value, ArrayRef<int64_t> shape);
  void addStep(Operation *op, ArrayRef<int64_t> shape);
  void joinInPlace(Step &step);
  bool overwritesInput(const Step &step) const;

  const Fusions &fusions;
  DenseMap<Value, View> views;
  /// Of the tensors that are alive during each step.
  std::vector<int64_t> liveBytes;
};

} // namespace mlir::armedge::bands

#endif // ARMEDGE_CONVERSION_BANDS_SCHEDULE_H
