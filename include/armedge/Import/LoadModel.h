// Reads a model from any of the files that a compile takes.

#ifndef ARMEDGE_IMPORT_LOADMODEL_H
#define ARMEDGE_IMPORT_LOADMODEL_H

#include "armedge/Execution/Context.h"
#include "armedge/Import/ImportOptions.h"
#include "llvm/Support/Chrono.h"

namespace mlir::armedge {

/// Tells the formats apart by their content. Returns a verified module, or null
/// after a diagnostic.
OwningOpRef<ModuleOp> loadModel(StringRef path, MLIRContext *context,
                                const ImportOptions &options = {});

/// The file's inputs, with their dynamic sizes, if loading it with `options`
/// would pin these. Else empty, as it is for a file that cannot be read.
std::vector<OpenInput> listOpenInputs(StringRef path, ImportOptions options);

/// The user's model, which remembers its file if it came from one.
class LoadedModel : public OwnedModule {
public:
  explicit LoadedModel(StringRef path = "", ImportOptions options = {});

  const ImportOptions &getOptions() const { return options; }

  /// Reads the file, unless there is a module already.
  LogicalResult load(Messages &messages);

  /// Weights stay mapped, so they are wrong once the file is saved again.
  Error checkFileUnchanged() const;

private:
  std::string path;
  ImportOptions options;
  /// The file's size and time.
  std::pair<uint64_t, llvm::sys::TimePoint<>> stamp;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LOADMODEL_H
