// What a name of an ONNX graph stands for.

#ifndef ARMEDGE_IMPORT_ONNX_ITEM_H
#define ARMEDGE_IMPORT_ONNX_ITEM_H

#include "Onnx/Tensors.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge::from_onnx {

/// A tensor that is known when the model is imported.
struct Constant {
  HostTensor data;
  std::string name;
  /// Unknown unless it comes straight from the file.
  ElementType type = ElementType::Unknown;
  /// The op that holds it, once something reads it at run time.
  Value stored;
};

/// One member is set. None is for an optional input that is absent, and for the
/// result of a node that was refused.
struct Item {
  Item() = default;
  Item(Value value) : value(value) {}
  Item(HostTensor data)
      : constant(std::make_shared<Constant>(Constant{std::move(data)})) {}
  static Item ofSequence(std::vector<Item> items) {
    Item item;
    item.sequence = std::make_shared<std::vector<Item>>(std::move(items));
    return item;
  }

  explicit operator bool() const { return value || constant || sequence; }

  Value value;
  std::shared_ptr<Constant> constant;
  std::shared_ptr<const std::vector<Item>> sequence;
};

/// Gives a constant its op. That stands in `main`, where all can see it.
Value materialize(const Item &item, Block &main);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_ITEM_H
