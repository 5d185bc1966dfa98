// The C of sorts and suppressions. Both rank by a heap, in which equal numbers
// keep their order.

#include "C/CpuCode.h"
#include "armedge/Kernels/Movement.h"
#include <cmath>

namespace mlir::armedge {

using llvm::formatv;

static constexpr int64_t kHeapEntryBytes = sizeof(uint64_t);

/// What sorts ahead has the smaller key.
static std::string readKey(CpuCode &code, Value value, const Twine &position,
                           bool isDescending) {
  DType dtype = holdsReals(value.getType()) ? DType::F32 : DType::I32;
  return formatv("{0}key_{1}({2})", isDescending ? "~" : "", getCType(dtype),
                 code.read(value, position, dtype));
}

/// The sorts that give the values and the positions of the same order.
static SmallVector<SortOp> findTwinSorts(SortOp op) {
  SmallVector<SortOp> twins;
  for (Operation *user : op.getInput().getUsers())
    if (auto twin = dyn_cast<SortOp>(user);
        twin && twin.getAxis() == op.getAxis() &&
        twin.getDescending() == op.getDescending())
      twins.push_back(twin);
  return twins;
}

/// A topk needs only the first ranks.
static int64_t countRanksRead(ArrayRef<SortOp> sorts) {
  int64_t most = 1;
  for (SortOp sort : sorts)
    for (Operation *user : sort->getUsers()) {
      auto slice = dyn_cast<SliceOp>(user);
      if (!slice || slice.getAxis() != sort.getAxis())
        return getShape(sort)[sort.getAxis()];
      auto [first, count, step] = slice.getRange();
      if (count > 0)
        most = std::max(most, first + (count - 1) * step + 1);
    }
  return most;
}

void RankingWriter::write(SortOp op) {
  if (getRank(op) == 0 || countElements(getShape(op)) == 0)
    return code.define(
        op,
        formatv("  return {0};\n",
                op.getIndices() ? "0"
                                : code.read(op.getInput(), "i", op.getType()))
            .str());
  auto [outer, size, inner] = AxisView(getShape(op), op.getAxis());
  SmallVector<SortOp> twins = findTwinSorts(op);
  int64_t ranks = countRanksRead(twins);
  if (!orders.contains(op)) {
    size_t buffer = code.addBuffer(outer * inner * ranks * kHeapEntryBytes);
    for (SortOp twin : twins)
      orders[twin] = buffer;
    std::string position = formatv(
        "{0} + k * {1}",
        spellPosition({outer, inner}, {size * inner, 1}, 0, "line"), inner);
    code.addStep(
        formatv(R"(  for (int32_t line = 0; line < {0}; ++line) {{
    const size_t heap = {1} + (size_t)line * {2};
    int32_t size = 0;
    for (int32_t k = 0; k < {3}; ++k)
      size = offer(heap, size, {4}, {5}, k);
    put_in_order(heap, size);
  }
)",
                outer * inner, CpuCode::getOffset(buffer),
                ranks * kHeapEntryBytes, size, ranks,
                readKey(code, op.getInput(), position, op.getDescending())));
  }
  Shape sizes{outer, size, inner};
  std::string element =
      formatv("ranked({0}, {1})", CpuCode::getOffset(orders.at(op)),
              spellPosition(sizes, {inner * ranks, 1, ranks}));
  if (!op.getIndices())
    element = code.read(op.getInput(),
                        formatv("{0} + {1} * {2}",
                                spellPosition(sizes, {size * inner, 0, 1}),
                                element, inner),
                        op.getType());
  code.define(op, "  return " + element + ";\n");
}

void RankingWriter::write(NmsOp op) {
  int64_t length = getShape(op.getScores()).back(), count = getShape(op).back();
  int64_t rows = countElements(getShape(op).drop_back());
  DType dtype = getStorageDType(op.getType());
  size_t heap = code.addBuffer(length * kHeapEntryBytes);
  size_t kept = code.addBuffer(count * 4 * getByteWidth(DType::F32));
  size_t result = code.addBuffer(rows * count * getByteWidth(dtype));
  // A float exceeds the threshold if it exceeds the last float up to it.
  auto threshold = float(op.getThreshold());
  if (threshold > op.getThreshold())
    threshold = std::nextafter(threshold, -INFINITY);
  std::string position = formatv("row * {0} + k", length);
  std::string isEligible =
      op.getEligible() ? code.read(op.getEligible(), position, DType::Bool)
                       : "1";
  std::string key =
      readKey(code, op.getScores(), position, /*isDescending=*/true);
  code.addStep(formatv(R"(  for (int32_t row = 0; row < {0}; ++row) {{
    int32_t size = 0, found = 0;
    for (int32_t k = 0; k < {1}; ++k)
      if ({2})
        size = offer({3}, size, {1}, {4}, k);
    put_in_order({3}, size);
    for (int32_t k = 0; k < size && found < {5}; ++k) {{
      const int32_t at = ranked({3}, k);
      float box[4];
      for (int32_t side = 0; side < 4; ++side)
        box[side] = {6};
      if (keep_box({7}, found, box, {8}))
        store_{9}({10}, row * {5} + found++, at);
    }
    for (; found < {5}; ++found)
      store_{9}({10}, row * {5} + found, -1);
  }
)",
                       rows, length, isEligible, CpuCode::getOffset(heap), key,
                       count,
                       code.read(op.getBoxes(), "4 * at + side", DType::F32),
                       CpuCode::getOffset(kept), spellNumber(threshold),
                       getCType(dtype), CpuCode::getOffset(result)));
  code.bind(op, result);
}

} // namespace mlir::armedge
