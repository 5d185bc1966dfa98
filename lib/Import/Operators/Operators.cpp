#include "Operators/Operators.h"
#include "Core/Families.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static constexpr TableFamily<OperatorTable> kFamilies[] = {
    {"Convolution, pooling and resizing", addWindowOperators},
    {"Linear layers and matrix products", addMatrixOperators},
    {"Einsum", addEinsumOperators},
    {"Attention", addAttentionOperators},
    {"Recurrent layers", addRecurrentOperators},
    {"Normalization", addNormOperators},
    {"Losses", addLossOperators},
    {"Functions of one tensor", addActivationOperators},
    {"Special functions", addSpecialFunctionOperators},
    {"Arithmetic and logic", addArithmeticOperators},
    {"Reductions", addReductionOperators},
    {"Differences and integrals", addCalculusOperators},
    {"Counting", addCountingOperators},
    {"Pairs and combinations", addCombinationOperators},
    {"Fourier transforms and complex numbers", addFourierOperators},
    {"Views", addViewOperators},
    {"Moving data", addMovementOperators},
    {"Indexing", addIndexingOperators},
    {"Suppression of boxes", addDetectionOperators},
    {"Copies and casts", addCopyOperators},
    {"Constructors", addConstructorOperators},
    {"Sizes, numbers and assertions", addScalarOperators},
    {"Quantized exports", addQuantizationOperators},
};

std::vector<OperatorFamily> listOperatorFamilies() {
  return listFamilies<OperatorTable>(kFamilies);
}

const OperatorTable &OperatorTable::get() {
  static const OperatorTable table = makeWholeTable<OperatorTable>(kFamilies);
  return table;
}

const OperatorTable &OperatorTable::getForComplex() {
  static const OperatorTable table = [] {
    OperatorTable table;
    addFourierOperators(table);
    addComplexOverloads(table);
    return table;
  }();
  return table;
}

void OperatorTable::add(StringRef names, const BuildFunction &build) {
  for (StringRef name : llvm::split(names, ' '))
    rows[name] = {build, /*isView=*/false};
}

void OperatorTable::addView(StringRef names, const BuildFunction &build) {
  for (StringRef name : llvm::split(names, ' '))
    rows[name] = {build, /*isView=*/true};
}

Operator OperatorTable::find(StringRef target) const {
  StringRef name = target.count('.') > 1 ? target.rsplit('.').first : target;
  name.consume_front("aten.");
  if (rows.contains(name))
    return rows.lookup(name);
  if (name.consume_back("_copy")) {
    Operator view = rows.lookup(name);
    return {view.isView ? view.build : nullptr};
  }
  Operator op = name.consume_front("__i") ? rows.lookup(("__" + name).str())
                : name.consume_back("_")  ? rows.lookup(name)
                                          : Operator();
  op.isInPlace = true;
  return op;
}

} // namespace mlir::armedge
