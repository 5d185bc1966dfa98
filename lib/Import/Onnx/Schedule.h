// Which nodes of a graph must run, and in which order.

#ifndef ARMEDGE_IMPORT_ONNX_SCHEDULE_H
#define ARMEDGE_IMPORT_ONNX_SCHEDULE_H

#include "Onnx/Tensors.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge::from_onnx {

struct Schedule {
  /// Each node follows those that it reads, and else keeps the file's order.
  std::vector<const onnx::NodeProto *> nodes;
  /// The names that these nodes or the outputs read.
  llvm::StringSet<> usedNames;
};

Expected<Schedule>
scheduleNodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
              ArrayRef<StringRef> outputs);

/// Its inputs, and the names that its graphs take from outside.
SmallVector<StringRef> listReads(const onnx::NodeProto &node);

/// A node without a name goes by its first output.
std::string getNodeName(const onnx::NodeProto &node);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_SCHEDULE_H
