// The table from PyTorch's operators to the functions that build them.

#ifndef ARMEDGE_IMPORT_OPERATORS_OPERATORS_H
#define ARMEDGE_IMPORT_OPERATORS_OPERATORS_H

#include "Core/Call.h"
#include <functional>

namespace mlir::armedge {

/// One value for each result, lists flattened. A result that armedge cannot
/// give is null or left out; that refuses the call only if the model uses it.
struct Results : SmallVector<Value> {
  Results() = default;
  Results(Value value) : SmallVector<Value>{value} {}
  Results(std::initializer_list<Value> values) : SmallVector<Value>(values) {}
};

using BuildFunction = std::function<Results(Call &)>;

struct Operator {
  /// This is null if the operator is unknown.
  BuildFunction build;
  /// The results share the memory of the first operand.
  bool isView = false;
  /// The result overwrites the first argument.
  bool isInPlace = false;
};

/// A row serves all overloads of its operators, their variants that work in
/// place ("add_") and the copying variants of views ("permute_copy"). Names
/// outside ATen have their namespace in front.
class OperatorTable {
public:
  static const OperatorTable &get();
  /// The rows for nodes that compute with complex numbers.
  static const OperatorTable &getForComplex();

  /// `names` are separated by spaces.
  void add(StringRef names, const BuildFunction &build);
  void addView(StringRef names, const BuildFunction &build);

  /// `target` is such as "aten.add_.Tensor".
  Operator find(StringRef target) const;

  auto getNames() const { return rows.keys(); }

private:
  llvm::StringMap<Operator> rows;
};

void addActivationOperators(OperatorTable &table);
void addArithmeticOperators(OperatorTable &table);
void addAttentionOperators(OperatorTable &table);
void addCalculusOperators(OperatorTable &table);
void addCombinationOperators(OperatorTable &table);
void addConstructorOperators(OperatorTable &table);
void addCopyOperators(OperatorTable &table);
void addCountingOperators(OperatorTable &table);
void addDetectionOperators(OperatorTable &table);
void addEinsumOperators(OperatorTable &table);
void addFourierOperators(OperatorTable &table);
void addIndexingOperators(OperatorTable &table);
void addLossOperators(OperatorTable &table);
void addMatrixOperators(OperatorTable &table);
void addMovementOperators(OperatorTable &table);
void addNormOperators(OperatorTable &table);
void addQuantizationOperators(OperatorTable &table);
void addRecurrentOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addScalarOperators(OperatorTable &table);
void addSpecialFunctionOperators(OperatorTable &table);
void addViewOperators(OperatorTable &table);
void addWindowOperators(OperatorTable &table);

/// These are parts of the families above.
void addAntialiasingOperators(OperatorTable &table);
void addComplexOperators(OperatorTable &table);
void addEmbeddingOperators(OperatorTable &table);
void addLinearAlgebraOperators(OperatorTable &table);
void addMatrixFunctionOperators(OperatorTable &table);
void addRankingOperators(OperatorTable &table);
void addSamplingOperators(OperatorTable &table);
void addWindowFunctionOperators(OperatorTable &table);

/// What the operators of other families do on complex numbers.
void addComplexOverloads(OperatorTable &table);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_OPERATORS_OPERATORS_H
