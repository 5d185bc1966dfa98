#include "Bundle.h"
#include "Fuzzers.h"
#include "armedge/Data/Npy.h"
#include "armedge/Data/Samples.h"

namespace mlir::armedge::fuzz {

/// Reads the contents of a `.npy` file as the one array of an archive.
static Expected<HostTensor> decodeNpy(StringRef bytes) {
  auto archive = NpzReader::open(writeScratchFile(
      zipMembers(Member{"x.npy", bytes.str()}, /*compress=*/false)));
  if (!archive)
    return archive.takeError();
  return (*archive)->read("x");
}

static void checkRoundTrip(const HostTensor &tensor) {
  Expected<HostTensor> again = decodeNpy(encodeNpy(tensor));
  require(isOk(again) && again->getShape() == tensor.getShape() &&
              again->bytes() == tensor.bytes(),
          "a written array reads back as itself");
}

static void readSamples(StringRef path, ArrayRef<InputSignature> inputs) {
  Expected<std::unique_ptr<Samples>> samples = Samples::open(path, inputs);
  if (!isOk(samples))
    return;
  size_t count = (*samples)->size();
  require(count > 0, "there is a sample");
  // Out of order, as threads read.
  for (size_t index : {count / 2, size_t(0), count - 1})
    if (Expected<Sample> sample = (*samples)->read(index); isOk(sample))
      for (auto [position, tensor] : llvm::enumerate(*sample))
        require(tensor.getShape() == (*samples)->getShape(position) &&
                    tensor.getDType() == inputs[position].dtype,
                "a sample fits its input");
}

void fuzzNumpy(StringRef input) {
  std::vector<Member> members = splitBundle(input);
  size_t packing = input.size() % 3;
  std::string path = members.empty() ? writeScratchFile(input)
                     : packing == 0
                         ? writeScratchFolder(members)
                         : writeScratchFile(zipMembers(members, packing == 1));
  InputSignature image{"image", {1, 1, 8, 8}, DType::F32};
  InputSignature labels{"labels", {}, DType::I32};
  readSamples(path, image);
  readSamples(path, {image, labels});
  readSamples(path, InputSignature{"x", {-1, -1}, DType::U8});

  if (auto archive = NpzReader::open(path); isOk(archive))
    for (const std::string &name : (*archive)->getNames())
      llvm::consumeError((*archive)->read(name).takeError());
  else if (Expected<HostTensor> tensor = decodeNpy(input); isOk(tensor))
    checkRoundTrip(*tensor);
}

} // namespace mlir::armedge::fuzz
