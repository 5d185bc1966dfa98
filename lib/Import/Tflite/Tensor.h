// The tensors of a TFLite file: their types, scales and data.

#ifndef ARMEDGE_IMPORT_TFLITE_TENSOR_H
#define ARMEDGE_IMPORT_TFLITE_TENSOR_H

#include "Core/StoredData.h"
#include "armedge/Data/TfliteFormat.h"
#include "armedge/Dialect/Types.h"

namespace mlir::armedge::tflite {

/// The file's text, in letters that options, messages and JSON can hold. Of the
/// names that the converter has joined by semicolons, the first stays.
std::string makePlainName(StringRef text);

/// Reads each field when it is asked for, since any number of tensors may share
/// one that is huge.
class Tensor {
public:
  Tensor(FlatTable model, FlatTable table) : model(model), table(table) {}

  StringRef getRawName() const { return table.bytes(TensorSlot::Name); }
  std::string getName() const { return makePlainName(getRawName()); }

  /// The shape with which the file was written.
  Shape getShape() const { return readSizes(TensorSlot::Shape); }
  /// The same, with -1 for the sizes that may differ.
  Shape getOpenShape() const;

  /// How the host holds it: all floats as float32, and int4 as int8. Nothing
  /// for strings, complex numbers and the like.
  std::optional<DType> getDType() const;
  /// As a model computes on it: codes stand for floats.
  std::optional<DType> getRealDType() const {
    return isQuantized() ? DType::F32 : getDType();
  }

  /// Wider integers never are: a bias gets its scale from its operator.
  bool isQuantized() const;
  /// The scales of any tensor of integers. Fails if they are not sound.
  Expected<QuantParams> readScales() const;

  /// Whether the runtime keeps it from one inference to the next.
  bool isVariable() const {
    return table.scalar<uint8_t>(TensorSlot::IsVariable);
  }
  bool isConstant() const;
  /// What armedge cannot take of such a tensor, or else nothing.
  StringRef findObstacle() const;

  /// A dense copy of the data of a constant that has no obstacle.
  Expected<HostTensor> load() const;

private:
  Shape readSizes(TensorSlot slot) const;
  StringRef getData() const;
  Expected<HostTensor> decode(int64_t count) const;

  FlatTable model, table;
};

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_IMPORT_TFLITE_TENSOR_H
