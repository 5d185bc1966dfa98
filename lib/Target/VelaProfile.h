// Reads the cost of each operation from Vela's debug database.

#ifndef ARMEDGE_TARGET_VELAPROFILE_H
#define ARMEDGE_TARGET_VELAPROFILE_H

#include "armedge/Target/VelaResult.h"

namespace mlir::armedge {

Error readProfile(const Twine &path, VelaResult &result);

} // namespace mlir::armedge

#endif // ARMEDGE_TARGET_VELAPROFILE_H
