// How a file's inputs and outputs reach its command stream. A reader tells the
// file's operators in order, and this finds whether it is wholly on the NPU.

#ifndef ARMEDGE_LIB_EXPORT_WIRING_H
#define ARMEDGE_LIB_EXPORT_WIRING_H

#include "armedge/Artifact/FeatureScales.h"

#include <map>
#include <vector>

namespace mlir::armedge {

struct FileTensor {
  struct Encoding {
    double scale = 1;
    int64_t zeroPoint = 0;
    /// The codes' range, where it is narrower than that of their type.
    int64_t minCode = INT64_MIN, maxCode = INT64_MAX;
  };

  /// Tensors with the same place share their bytes.
  std::pair<int64_t, int64_t> place;
  std::string name;
  /// None for a type that the host has no tensors of.
  std::optional<DType> dtype;
  Shape shape;
  /// The order of the dimensions in memory.
  Shape order;
  std::optional<Encoding> encoding;
  /// An input may have these in place of an encoding.
  std::optional<FeatureScales> features;
};

class Wiring {
public:
  /// The codes that a stream takes or leaves, and where they come from: an
  /// input of the file, or an output of the stream.
  struct Link {
    size_t source = 0;
    FileTensor codes;
  };

  void addInput(const FileTensor &input);
  /// `codes` has the encoding in both.
  void quantize(const FileTensor &reals, const FileTensor &codes);
  void dequantize(const FileTensor &codes, const FileTensor &reals);
  void callStream(size_t index, ArrayRef<FileTensor> arguments,
                  ArrayRef<FileTensor> results);
  void addOutput(const FileTensor &output);
  /// Only the first reason is kept.
  void refuse(const Twine &reason);

  /// Why the file cannot be run, or else empty.
  std::string obstacle;
  /// The position of the stream that is called.
  std::optional<size_t> stream;
  std::vector<FileTensor> inputs;
  /// Each input of the stream has a link, as has each output of the file.
  std::vector<Link> feeds, outputs;

private:
  enum class Stage { Input, Quantized, Result, Dequantized };
  struct Content {
    Stage stage;
    Link link;
  };

  /// Refuses the file unless `tensor` holds something of one of `stages`.
  std::optional<Content> read(const FileTensor &tensor, ArrayRef<Stage> stages);

  std::map<std::pair<int64_t, int64_t>, Content> contents;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_WIRING_H
