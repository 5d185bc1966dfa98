// Finds the constants that a model may write into a tensor, whether or not any
// sample makes it do so.

#ifndef ARMEDGE_ANALYSIS_FILLS_H
#define ARMEDGE_ANALYSIS_FILLS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

struct Fill {
  bool operator==(const Fill &) const = default;

  double value;
  /// An added fill arrives only roughly, with an ordinary value on top.
  bool isAdded = false;
  /// As a rule, a maximum discards a low fill, and a minimum a high one.
  bool isLikely = true;
};

class FillAnalysis {
public:
  /// What samples show of a term of a sum.
  enum class Term { Zero, Mask, Quantity };

  /// A term is a mask if inputs of 0 and 1 would make it one, and if `classify`
  /// does not tell otherwise.
  explicit FillAnalysis(func::FuncOp function,
                        function_ref<Term(Value)> classify = nullptr);

  ArrayRef<Fill> lookup(Value value) const;

  /// The finite fills that arrive as they were written.
  std::vector<double> getSentinels(Value value) const;

  /// Whether `value` holds nothing but its fills.
  bool holdsOnlyFills(Value value) const;

private:
  /// All the numbers that a tensor can hold, if they are few.
  struct Levels {
    std::vector<double> numbers;
    /// Whether this rests on some input holding only 0 and 1.
    bool isAssumed = false;
  };

  void visit(Block &block, function_ref<Term(Value)> classify);
  std::optional<Levels> inferLevels(Operation *op) const;
  void inferFills(Operation *op);
  void visitTerm(OpOperand &term, function_ref<Term(Value)> classify);
  void confirm(Value value, const std::vector<double> &given = {});
  void addFill(Value value, Fill fill);
  void copyFills(Value from, Value to);

  DenseMap<Value, Levels> levels;
  DenseMap<Value, SmallVector<Fill, 1>> fills;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_FILLS_H
