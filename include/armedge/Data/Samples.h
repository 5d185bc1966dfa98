// Sets of model inputs, read from disk one sample at a time.

#ifndef ARMEDGE_DATA_SAMPLES_H
#define ARMEDGE_DATA_SAMPLES_H

#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// One input of a model. A negative dimension is dynamic.
struct InputSignature {
  std::string name;
  Shape shape;
  DType dtype;
};

/// One tensor for each of the model's inputs.
using Sample = SmallVector<HostTensor, 2>;

/// Reading never holds more than the samples that the caller keeps.
class Samples {
public:
  /// Opens a `.npy` file, a `.npz` archive or a folder of `.npy` files, and
  /// matches its arrays to `inputs`. `path` may also come from `joinPaths`.
  static Expected<std::unique_ptr<Samples>>
  open(StringRef path, ArrayRef<InputSignature> inputs);

  /// Names the samples of several paths, each of which is a stream of its own.
  static std::string joinPaths(ArrayRef<std::string> paths);

  virtual ~Samples() = default;

  /// At least 1.
  virtual size_t size() const = 0;

  /// Whether a model's state has its first value before sample `index`.
  virtual bool startsStream(size_t index) const { return index == 0; }

  /// The shape in which input `index` is read, with no dynamic dimension.
  virtual ArrayRef<int64_t> getShape(size_t index) const = 0;

  /// Reads a sample in the dtypes of the inputs. Safe to call from any thread,
  /// and fastest in ascending order.
  virtual Expected<Sample> read(size_t index) const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_SAMPLES_H
