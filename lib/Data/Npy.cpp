#include "armedge/Data/Npy.h"

#include "NpyArray.h"
#include "ZipReader.h"

namespace mlir::armedge {

std::string encodeNpy(const HostTensor &tensor) {
  return encodeNpyHeader(tensor.getDType(), tensor.getShape())
      .append(tensor.bytes().begin(), tensor.bytes().end());
}

namespace {
class ZipNpzReader : public NpzReader {
public:
  explicit ZipNpzReader(std::unique_ptr<ZipReader> reader)
      : archive(std::move(reader)) {
    for (StringRef name : archive->getNames())
      if (name.consume_back(".npy"))
        names.push_back(name.str());
  }

  ArrayRef<std::string> getNames() const override { return names; }

  Expected<HostTensor> read(StringRef name) const override {
    auto source = archive->stream((name + ".npy").str());
    if (!source)
      return source.takeError();
    Expected<std::unique_ptr<NpyArray>> array = NpyArray::open(*source);
    if (!array)
      return array.takeError();
    return (*array)->readAll();
  }

private:
  std::unique_ptr<ZipReader> archive;
  std::vector<std::string> names;
};
} // namespace

Expected<std::unique_ptr<NpzReader>> NpzReader::open(StringRef path) {
  Expected<std::shared_ptr<FileSource>> file = FileSource::open(path);
  if (!file)
    return file.takeError();
  Expected<std::unique_ptr<ZipReader>> archive = ZipReader::create(*file);
  if (!archive)
    return archive.takeError();
  return std::make_unique<ZipNpzReader>(std::move(*archive));
}

} // namespace mlir::armedge
