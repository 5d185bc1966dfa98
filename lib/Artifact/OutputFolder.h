// Reads and replaces the files of a compile, under a lock on their folder.

#ifndef ARMEDGE_LIB_ARTIFACT_OUTPUTFOLDER_H
#define ARMEDGE_LIB_ARTIFACT_OUTPUTFOLDER_H

#include "armedge/Artifact/CompiledModel.h"

namespace mlir::armedge {

/// Replaces an earlier result by `files`, as `CompiledModel::save` says.
Error writeOutputFolder(StringRef folder, const FileMap &files,
                        const Checksums &recovered, Messages &messages);

/// Reads the manifest and the files that it lists.
Expected<FileMap> readOutputFolder(StringRef folder);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_ARTIFACT_OUTPUTFOLDER_H
