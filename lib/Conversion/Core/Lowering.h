// The state of lowering one function: which TOSA tensors hold each value.

#ifndef ARMEDGE_CONVERSION_CORE_LOWERING_H
#define ARMEDGE_CONVERSION_CORE_LOWERING_H

#include "Core/Layout.h"
#include "Core/TosaBuilder.h"

namespace mlir::armedge {

struct StandIn;

/// A tensor with some of its axes merged into one.
struct Rows {
  int64_t getLength() const { return tensor.getShape()[axis]; }

  Shape order;
  EncodedValue tensor;
  /// The merged axis of `tensor`.
  int64_t axis;
};

/// A value may be held in several layouts at once. Ops ask for the order that
/// they need and say in which they left their result; transposes appear only
/// where the two differ, and once per value and order.
///
/// Dimension `i` of a TOSA tensor "in `order`" is dimension `order[i]` of the
/// value.
class Lowering : public TosaBuilder {
public:
  using TosaBuilder::TosaBuilder;

  struct Placement {
    Value storage;
    Layout layout;
  };

  Encoding getEncoding(Value value) const {
    return Encoding::of(value.getType(), target);
  }

  /// The order in which `value` can be had most cheaply.
  Shape getOrder(Value value);

  /// The order for a convolution or pool on a tensor of `rank`.
  Shape getImageOrder(int64_t rank) const {
    return areImagesTurned ? Shape{0, 3, 2, 1} : getChannelsLastOrder(rank);
  }

  /// The order that suits `values`, which broadcast to `shape`.
  Shape getCommonOrder(ValueRange values, ArrayRef<int64_t> shape);

  /// `value` in `order`. A longer order first gives it leading dimensions of
  /// size 1, as broadcasting does. Stored tensors become constants.
  EncodedValue get(Value value, ArrayRef<int64_t> order);

  /// This one also reshapes to `shape`.
  EncodedValue get(Value value, ArrayRef<int64_t> order,
                   ArrayRef<int64_t> shape);

  /// Keeps the present order of `value` if `axes` are neighbours in it. If they
  /// are not, or with `asLastAxis`, they move to the end.
  Rows getRows(Value value, ArrayRef<int64_t> axes, bool asLastAxis = false);

  /// `storage` holds the elements of `value` in `order`, in any shape.
  void set(Value value, Value storage, ArrayRef<int64_t> order);

  /// For ops that can work on any layout.
  Placement getPlacement(Value value);
  void set(Value value, Placement placement);

  /// `value` has the elements of `source`, reshaped or permuted. No data moves.
  void setReshaped(Value value, Value source);
  void setPermuted(Value value, Value source, ArrayRef<int64_t> order);

  /// A row-major tensor of `shape` with the elements that `loops` visit.
  Value gather(Value storage, ArrayRef<Layout::Loop> loops,
               ArrayRef<int64_t> shape);

  /// If given, products with run-time weights become stand-ins, listed here.
  std::vector<StandIn> *standIns = nullptr;
  /// Whether images lie with H and W exchanged. They then all have rank 4.
  bool areImagesTurned = false;

private:
  ArrayRef<Placement> getPlacements(Value value);
  Value makeRowMajor(Value value);

  DenseMap<Value, SmallVector<Placement, 1>> placements;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_LOWERING_H
