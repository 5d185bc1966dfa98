// The kinds of file that a model is read from.

#ifndef ARMEDGE_IMPORT_FORMATS_H
#define ARMEDGE_IMPORT_FORMATS_H

#include "armedge/Import/ImportOptions.h"
#include "armedge/Support/Error.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::armedge {

/// A verified module, or null after a diagnostic. An error continues the
/// sentence "cannot read 'model': ".
using ReadResult = Expected<OwningOpRef<ModuleOp>>;

struct ModelFormat {
  /// Such as "a TOSA file", to stand in a sentence.
  StringLiteral title;
  /// The buffer's identifier is the file's path.
  bool (*matches)(llvm::MemoryBufferRef);
  /// The module must not refer to the buffer.
  ReadResult (*read)(llvm::MemoryBufferRef, MLIRContext *,
                     const ImportOptions &);
  /// Whether `read` calls `resolveInputs`, and gives a function with static
  /// shapes that lacks the inputs of `inputValues`. Those of `states` stay
  /// plain inputs.
  bool resolvesInputs = false;
  /// Whether `read` ends the model at `outputs`, which then include those of
  /// `states`, and names its results so. It keeps the inputs that it no longer
  /// reads.
  bool selectsOutputs = false;
  /// Whether its quantizers leave in float what their own runtime lacks, and
  /// not what the user wants so. Samples then calibrate that.
  bool mayBePartlyQuantized = false;
};

/// Decides by the file's content. One that no format knows counts as a `.pt2`,
/// whose reader says best what is wrong with it.
const ModelFormat &findModelFormat(llvm::MemoryBufferRef file);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_FORMATS_H
