#include "Streams.h"

namespace mlir::armedge {

namespace {
class Streams : public Samples {
public:
  void add(std::unique_ptr<Samples> stream) {
    starts.push_back(size() + stream->size());
    streams.push_back(std::move(stream));
  }

  size_t size() const override { return starts.back(); }

  bool startsStream(size_t index) const override {
    return llvm::binary_search(starts, index);
  }

  ArrayRef<int64_t> getShape(size_t index) const override {
    return streams.front()->getShape(index);
  }

  Expected<Sample> read(size_t index) const override {
    size_t stream = llvm::upper_bound(starts, index) - starts.begin() - 1;
    return streams[stream]->read(index - starts[stream]);
  }

private:
  std::vector<std::unique_ptr<Samples>> streams;
  /// The first sample of each stream, and then the number of all.
  std::vector<size_t> starts{0};
};
} // namespace

Expected<std::unique_ptr<Samples>>
openStreams(ArrayRef<StringRef> paths, ArrayRef<InputSignature> inputs) {
  std::vector<InputSignature> pinned = inputs;
  auto streams = std::make_unique<Streams>();
  for (StringRef path : paths) {
    Expected<std::unique_ptr<Samples>> stream = Samples::open(path, pinned);
    if (!stream)
      return stream;
    for (auto [index, input] : llvm::enumerate(pinned))
      input.shape = Shape((*stream)->getShape(index));
    streams->add(std::move(*stream));
  }
  return streams;
}

} // namespace mlir::armedge
