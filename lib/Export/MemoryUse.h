// What each format takes of a board's memories. The results name no form.

#ifndef ARMEDGE_LIB_EXPORT_MEMORYUSE_H
#define ARMEDGE_LIB_EXPORT_MEMORYUSE_H

#include "Formats.h"

namespace mlir::armedge {

Expected<MemoryUse> measureC(const Deployment &deployment);
Expected<MemoryUse> measureTflite(const Deployment &deployment,
                                  int64_t fileBytes);
MemoryUse measurePte(const Deployment &deployment, const PteFile &file);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_MEMORYUSE_H
