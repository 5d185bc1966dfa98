#include "NpuFile.h"
#include "Formats.h"
#include "armedge/Target/Container.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

std::optional<int64_t> countBytes(ArrayRef<int64_t> shape, int64_t width) {
  if (width < 1 || width > int64_t(sizeof(int64_t)))
    return std::nullopt;
  int64_t bytes = width;
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(bytes, size, bytes) || bytes > INT32_MAX)
      return std::nullopt;
  return bytes;
}

Expected<NpuStream> NpuStream::fromContainer(StringRef bytes) {
  auto program = std::make_shared<NpuProgram>();
  if (Error error = readContainer(bytes).moveInto(*program))
    return error;
  for (const NpuTensor &tensor :
       llvm::concat<NpuTensor>(program->inputs, program->outputs))
    if (!countBytes(tensor.shape, tensor.elementSize))
      return makeError("one of its tensors has an impossible size");
  NpuStream stream{.job = program->getJob(), .storage = program};
  // A container does not record it.
  stream.job.fastBytes.reset();
  for (const NpuTensor &input : program->inputs)
    stream.inputWidths.push_back(input.elementSize);
  return stream;
}

static Expected<NpuFile> readAnyFormat(StringRef bytes) {
  StringRef identifier = bytes.substr(4, 4);
  if (identifier == "ET12")
    return pte::readPte(bytes);
  if (identifier == "TFL3")
    return tflite::readTflite(bytes);
  if (!bytes.starts_with("vela_bin_stream"))
    return makeError(
        "it is no .pte, .tflite or npu0.bin; name one of those, or "
        "a folder that `armedge compile` wrote");
  NpuFile file;
  if (Error error =
          NpuStream::fromContainer(bytes).moveInto(file.streams.emplace_back()))
    return error;
  file.wiring.refuse("it records no types of its tensors");
  return file;
}

Expected<NpuFile> NpuFile::read(StringRef bytes) {
  Expected<NpuFile> file = readAnyFormat(bytes);
  if (file && file->streams.empty())
    return makeError("it holds no command stream; compile it for an Ethos-U "
                     "first");
  return file;
}

Expected<NpuFile> NpuFile::open(StringRef path) {
  // A pipe or a device may never end.
  if (llvm::sys::fs::exists(path) && !llvm::sys::fs::is_regular_file(path))
    return makeError("it is not a regular file");
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  Expected<NpuFile> file = read((*buffer)->getBuffer());
  if (file)
    file->storage = std::move(*buffer);
  return file;
}

} // namespace mlir::armedge
