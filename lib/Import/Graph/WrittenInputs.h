// Tells ahead of the import which inputs of a graph it may write in place.

#ifndef ARMEDGE_IMPORT_GRAPH_WRITTENINPUTS_H
#define ARMEDGE_IMPORT_GRAPH_WRITTENINPUTS_H

#include "Archive/Schema.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// The names of those inputs. It takes for a view whatever may be one.
llvm::StringSet<> findWrittenInputs(const pt2::Graph &graph);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_GRAPH_WRITTENINPUTS_H
