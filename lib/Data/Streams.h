// Joins the samples of several paths, each of which is a stream.

#ifndef ARMEDGE_DATA_STREAMS_H
#define ARMEDGE_DATA_STREAMS_H

#include "armedge/Data/Samples.h"

namespace mlir::armedge {

/// The first path pins the dynamic dimensions of `inputs` for the others.
Expected<std::unique_ptr<Samples>> openStreams(ArrayRef<StringRef> paths,
                                               ArrayRef<InputSignature> inputs);

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_STREAMS_H
