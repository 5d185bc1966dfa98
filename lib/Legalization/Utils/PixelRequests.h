// What --input-mean and --input-std say, and whether the samples bear it out.

#ifndef ARMEDGE_LEGALIZATION_UTILS_PIXELREQUESTS_H
#define ARMEDGE_LEGALIZATION_UTILS_PIXELREQUESTS_H

#include "armedge/Support/Error.h"
#include "armedge/Support/PixelScaling.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace mlir::armedge {

/// The key is the number of an argument.
using PixelRequests = std::map<unsigned, PixelScaling>;

/// Each entry is `[NAME=]NUMBER[,NUMBER...]`.
Expected<PixelRequests> matchPixelRequests(ArrayRef<std::string> means,
                                           ArrayRef<std::string> stds,
                                           func::FuncOp entry);

/// Fails if the samples cannot be images that were normalized as requested.
Error checkPixelRequests(const PixelRequests &requests, func::FuncOp entry,
                         StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_PIXELREQUESTS_H
