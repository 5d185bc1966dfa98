#include "Onnx/Item.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Layer.h"

namespace mlir::armedge::from_onnx {

Value materialize(const Item &item, Block &main) {
  Constant *constant = item.constant.get();
  if (!constant)
    return item.value;
  if (!constant->stored) {
    OpBuilder builder = OpBuilder::atBlockEnd(&main);
    Location location =
        Layer{.node = constant->name}.toLocation(builder.getContext());
    constant->stored = GraphBuilder(builder, location)
                           .constant(constant->data, constant->name);
  }
  return constant->stored;
}

} // namespace mlir::armedge::from_onnx
