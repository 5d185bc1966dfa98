// How the rows on complex numbers read their operands and give their results.

#ifndef ARMEDGE_IMPORT_OPERATORS_COMPLEX_H
#define ARMEDGE_IMPORT_OPERATORS_COMPLEX_H

#include "Layers/Fourier.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// A tensor or a number, real or complex, as floats.
ComplexTensor getComplexOperand(Call &call, Key key);

/// The parts of a complex result, or the real part alone if the result is real.
/// The parts may still have to broadcast, and either may be null for 0.
Results getComplexResults(Call &call, ComplexTensor result);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_OPERATORS_COMPLEX_H
