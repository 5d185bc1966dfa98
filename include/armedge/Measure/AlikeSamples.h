// Finds the samples that must be held out together, since one that was fitted
// would flatter the others.

#ifndef ARMEDGE_MEASURE_ALIKESAMPLES_H
#define ARMEDGE_MEASURE_ALIKESAMPLES_H

#include "armedge/Execution/Simulation.h"

namespace mlir::armedge {

/// A number for each sample, counting from 0, which equal samples share.
Expected<std::vector<int64_t>> numberDistinctSamples(const Samples &samples);

/// Takes those `numbers` for a float `function` without state. Where the
/// samples are variations of a few originals, as crops of some photos or the
/// frames of some scenes are, it returns a number for each original instead.
Expected<std::vector<int64_t>> groupAlikeSamples(func::FuncOp function,
                                                 StringRef samplesPath,
                                                 std::vector<int64_t> numbers);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_ALIKESAMPLES_H
