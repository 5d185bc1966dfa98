#include "armedge/Kernels/Suppression.h"
#include "armedge/Kernels/Reduction.h"

namespace mlir::armedge {

/// Rounds as torchvision does. The emitted C repeats these steps.
static float getIntersectionOverUnion(const float *a, const float *b) {
  auto getArea = [](const float *box) {
    return (box[2] - box[0]) * (box[3] - box[1]);
  };
  auto getCommon = [&](int axis) {
    return std::max(0.0F, std::min(a[axis + 2], b[axis + 2]) -
                              std::max(a[axis], b[axis]));
  };
  float intersection = getCommon(0) * getCommon(1);
  return intersection / (getArea(a) + getArea(b) - intersection);
}

HostTensor suppressOverlaps(const HostTensor &boxes, const HostTensor &scores,
                            const HostTensor &eligible, double threshold,
                            int64_t count) {
  Shape shape(scores.getShape());
  int64_t length = std::exchange(shape.back(), count);
  HostTensor result = HostTensor::filled(DType::I64, shape, -1);
  HostTensor order =
      findSortOrder(scores, scores.getRank() - 1, /*descending=*/true);
  const float *corners = boxes.values<float>().data();
  for (int64_t row : llvm::seq(countElements(ArrayRef(shape).drop_back()))) {
    auto kept = result.mutableValues<int64_t>().slice(row * count, count);
    int64_t found = 0;
    for (int64_t next : order.values<int64_t>().slice(row * length, length)) {
      auto hides = [&](int64_t better) {
        return getIntersectionOverUnion(corners + 4 * better,
                                        corners + 4 * next) > threshold;
      };
      if (found < count &&
          (!eligible || eligible.values<bool>()[row * length + next]) &&
          llvm::none_of(kept.take_front(found), hides))
        kept[found++] = next;
    }
  }
  return result;
}

} // namespace mlir::armedge
