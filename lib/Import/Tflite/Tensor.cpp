#include "Tflite/Tensor.h"
#include "armedge/Data/Npy.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::tflite {

/// The types that the host holds as another.
static constexpr int8_t kFloat16 = 1, kInt4 = 17, kBfloat16 = 18;

std::string makePlainName(StringRef text) {
  constexpr size_t kLongest = 160;
  std::string name =
      text.take_front(kLongest).ltrim(';').split(';').first.str();
  for (char &letter : name)
    if (!llvm::isAlnum(letter) && !StringRef("/:.-").contains(letter))
      letter = '_';
  return name.empty() ? "tensor" : name;
}

Shape Tensor::readSizes(TensorSlot slot) const {
  // One axis too many is enough to be refused.
  return table.count(slot) > kMaxTensorRank ? Shape(kMaxTensorRank + 1, 1)
                                            : readShape(table, slot);
}

Shape Tensor::getOpenShape() const {
  Shape shape = getShape(), signature = readSizes(TensorSlot::ShapeSignature);
  return signature.size() == shape.size() ? signature : shape;
}

std::optional<DType> Tensor::getDType() const {
  auto type = table.scalar<int8_t>(TensorSlot::Type);
  if (type == kFloat16 || type == kBfloat16 || readDType(table) == DType::F64)
    return DType::F32;
  return type == kInt4 ? DType::I8 : readDType(table);
}

bool Tensor::isQuantized() const {
  if (!llvm::is_contained({DType::I8, DType::U8, DType::I16}, getDType()))
    return false;
  FlatTable quantization = table.table(TensorSlot::Quantization);
  size_t count = quantization.count(QuantizationParametersSlot::Scale);
  // Old converters wrote a scale of 0 for none.
  return count > 1 ||
         (count == 1 && quantization.vector<float>(
                            QuantizationParametersSlot::Scale)[0] != 0);
}

Expected<QuantParams> Tensor::readScales() const {
  using Slot = QuantizationParametersSlot;
  // A channel whose weights are all zero may have a scale of 0.
  constexpr float kFinest = 1e-30F, kCoarsest = 1e30F;
  FlatTable quantization = table.table(TensorSlot::Quantization);
  DType dtype = getDType().value_or(DType::I8);
  auto [minCode, maxCode] = getCodeRange(dtype);
  QuantParams params{.bits = 8 * getByteWidth(dtype),
                     .isSigned = minCode < 0,
                     .minCode = minCode,
                     .maxCode = maxCode};
  size_t count = quantization.count(Slot::Scale);
  if (count != 1) {
    Shape shape = getShape();
    // Old converters gave a bias the axis of its weights.
    size_t axis = shape.size() == 1
                      ? 0
                      : quantization.scalar<uint32_t>(Slot::QuantizedDimension);
    if (count == 0 || axis >= shape.size() || shape[axis] != count ||
        !isConstant())
      return makeError("tensor '{0}' has {1} scales, which do not fit it",
                       getName(), count);
    params.axis = axis;
  }
  for (float scale : quantization.vector<float>(Slot::Scale)) {
    if (!(scale >= 0 && scale <= kCoarsest))
      return makeError("tensor '{0}' has the scale {1}", getName(), scale);
    params.scales.push_back(std::max(scale, kFinest));
  }
  if (quantization.count(Slot::ZeroPoint) <= count)
    llvm::append_range(params.zeroPoints,
                       quantization.vector<int64_t>(Slot::ZeroPoint));
  if (quantization.count(Slot::ZeroPoint) <= 1)
    params.zeroPoints.resize(
        count, params.zeroPoints.empty() ? 0 : params.zeroPoints.front());
  if (params.zeroPoints.size() != count ||
      llvm::any_of(params.zeroPoints, [&](int64_t zero) {
        return zero < params.minCode || zero > params.maxCode;
      }))
    return makeError("the zero points of tensor '{0}' do not fit it",
                     getName());
  return params;
}

StringRef Tensor::getData() const {
  // Buffer 0 is that of all tensors without data, and a file may lack it.
  auto buffer = table.scalar<uint32_t>(TensorSlot::Buffer);
  return buffer ? readBuffer(model, buffer) : StringRef();
}

bool Tensor::isConstant() const {
  return !getData().empty() || llvm::is_contained(getShape(), 0) ||
         table.scalar<uint32_t>(TensorSlot::ExternalBuffer) != 0;
}

StringRef Tensor::findObstacle() const {
  if (!getDType())
    return "holds no floats, bools, uint8 or signed integers of 4 bits or more";
  if (table.scalar<uint32_t>(TensorSlot::ExternalBuffer) != 0)
    return "lies in another file; convert the model with its weights inside";
  // The first kind of details is a custom one, which the runtime ignores.
  if (table.table(TensorSlot::Quantization)
          .scalar<uint8_t>(QuantizationParametersSlot::DetailsType) > 1)
    return "has scales for blocks or several axes; quantize it per channel";
  return {};
}

/// The first `count` elements of the data, in one row.
Expected<HostTensor> Tensor::decode(int64_t count) const {
  auto type = table.scalar<int8_t>(TensorSlot::Type);
  std::optional<DType> native = readDType(table);
  StringRef data = getData();
  int64_t bits = native ? 8 * getByteWidth(*native) : type == kInt4 ? 4 : 16;
  if (data.size() < llvm::divideCeil(count * bits, 8))
    return makeError("tensor '{0}' has too little data", getName());
  HostTensor row = HostTensor::allocate(
      native == DType::Bool ? DType::U8 : native.value_or(*getDType()), count);
  if (native) {
    llvm::copy(data.take_front(row.bytes().size()), row.mutableBytes().begin());
  } else if (type == kInt4) {
    for (auto [index, code] : llvm::enumerate(row.mutableValues<int8_t>()))
      code = llvm::SignExtend32<4>(uint8_t(data[index / 2]) >> (index % 2 * 4));
  } else {
    for (auto [index, real] : llvm::enumerate(row.mutableValues<float>())) {
      uint16_t half = llvm::support::endian::read16le(data.data() + 2 * index);
      real = type == kFloat16 ? widenHalf(half) : widenBfloat(half);
    }
  }
  return row.cast(*getDType());
}

namespace {
// clang-format off
enum class SparsitySlot { TraversalOrder, BlockMap, DimMetadata };
enum class DimensionSlot { Format, DenseSize, SegmentsType, Segments,
                           IndicesType, Indices };
// clang-format on
enum class IndexVectorSlot { Values };
} // namespace

static SmallVector<int64_t> readIndexVector(FlatTable level, DimensionSlot kind,
                                            DimensionSlot slot) {
  auto read = [&]<typename T>(T) {
    return llvm::to_vector_of<int64_t>(
        level.table(slot).vector<T>(IndexVectorSlot::Values));
  };
  auto type = level.scalar<uint8_t>(kind);
  return type == 1   ? read(int32_t())
         : type == 2 ? read(uint16_t())
                     : read(uint8_t());
}

/// Follows each of `places` one level down, where a step is `stride` elements.
/// Returns false if the level is unsound, or gives more than `limit` places.
static bool descend(SmallVector<int64_t> &places, FlatTable level,
                    int64_t stride, int64_t limit) {
  SmallVector<int64_t> parents = std::exchange(places, {});
  if (level.scalar<int8_t>(DimensionSlot::Format) == 0) {
    int64_t size = level.scalar<int32_t>(DimensionSlot::DenseSize);
    if (size < 1 || size * int64_t(parents.size()) > limit)
      return false;
    for (int64_t parent : parents)
      for (int64_t index : llvm::seq(size))
        places.push_back(parent + index * stride);
  } else {
    auto segments = readIndexVector(level, DimensionSlot::SegmentsType,
                                    DimensionSlot::Segments);
    auto indices = readIndexVector(level, DimensionSlot::IndicesType,
                                   DimensionSlot::Indices);
    if (segments.size() != parents.size() + 1 || !llvm::is_sorted(segments) ||
        segments.front() < 0 ||
        segments.back() > std::min<int64_t>(indices.size(), limit))
      return false;
    for (auto [row, parent] : llvm::enumerate(parents))
      for (int64_t entry : llvm::seq(segments[row], segments[row + 1]))
        places.push_back(parent + indices[entry] * stride);
  }
  return llvm::all_of(
      places, [&](int64_t place) { return place >= 0 && place < limit; });
}

/// Where each element of a sparse tensor lies in the dense one. The levels of
/// `sparsity` run over the axes, and then over those of a block.
static std::optional<SmallVector<int64_t>> findPlaces(FlatTable sparsity,
                                                      ArrayRef<int64_t> shape) {
  size_t rank = shape.size(), depth = sparsity.count(SparsitySlot::DimMetadata);
  if (depth > 2 * rank ||
      sparsity.count(SparsitySlot::TraversalOrder) != depth ||
      sparsity.count(SparsitySlot::BlockMap) + rank != depth)
    return std::nullopt;
  auto order = llvm::to_vector_of<int64_t>(
      sparsity.vector<int32_t>(SparsitySlot::TraversalOrder));
  if (!isPermutationVector(order))
    return std::nullopt;
  Shape strides = getContiguousStrides(shape);
  int64_t limit = countElements(shape);
  for (size_t axis : sparsity.vector<uint32_t>(SparsitySlot::BlockMap)) {
    size_t level = llvm::find(order, strides.size()) - order.begin();
    int64_t size = sparsity.table(SparsitySlot::DimMetadata, level)
                       .scalar<int32_t>(DimensionSlot::DenseSize);
    if (axis >= rank || size < 1 || size * strides[axis] > limit)
      return std::nullopt;
    int64_t stride = strides[axis];
    strides.push_back(stride);
    strides[axis] *= size;
  }
  SmallVector<int64_t> places{0};
  for (auto [level, axis] : llvm::enumerate(order))
    if (!descend(places, sparsity.table(SparsitySlot::DimMetadata, level),
                 strides[axis], limit))
      return std::nullopt;
  return places;
}

Expected<HostTensor> Tensor::load() const {
  Shape shape = getShape();
  FlatTable sparsity = table.table(TensorSlot::Sparsity);
  if (!isWithinLimits(shape) ||
      (sparsity.isPresent() && countElements(shape) > kMaxIndexElements))
    return makeError("tensor '{0}' has the shape {1}", getName(),
                     formatShape(shape));
  if (!sparsity.isPresent()) {
    Expected<HostTensor> row = decode(countElements(shape));
    if (!row)
      return row;
    return row->reshaped(shape);
  }
  std::optional<SmallVector<int64_t>> places = findPlaces(sparsity, shape);
  if (!places)
    return makeError("the indices of sparse tensor '{0}' do not fit it",
                     getName());
  Expected<HostTensor> row = decode(places->size());
  if (!row)
    return row;
  HostTensor dense = HostTensor::filled(row->getDType(), shape, 0);
  visitDType(dense.getDType(), [&]<typename T>(T) {
    MutableArrayRef<T> elements = dense.mutableValues<T>();
    for (auto [place, value] : llvm::zip_equal(*places, row->values<T>()))
      elements[place] = value;
  });
  return dense;
}

} // namespace mlir::armedge::tflite
