// Recognizes the files that users mistake for an export.

#include "Archive/Archive.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

static constexpr StringLiteral kExportCall =
    "torch.export.save(torch.export.export(model.eval(), example_inputs), "
    "\"model.pt2\")";

static Error needsExport(StringRef what) {
  return makeError("it is {0}, not an exported program; build the model in "
                   "PyTorch and save it with {1}",
                   what, kExportCall);
}

Error checkFileStart(StringRef path) {
  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(path, status))
    return makeError("{0}; check the path", StringRef(error.message()).lower());
  if (!llvm::sys::fs::is_regular_file(status))
    return makeError("it is {0}; give the .pt2 file that torch.export.save "
                     "wrote, or an .onnx or .tflite file",
                     llvm::sys::fs::is_directory(status) ? "a folder"
                                                         : "no regular file");
  if (status.getSize() == 0)
    return makeError("it is empty; save or download the model again");
  auto file = llvm::MemoryBuffer::getFileSlice(
      path, std::min<uint64_t>(status.getSize(), 64), 0);
  if (!file)
    return makeError("{0}; check the file's permissions",
                     StringRef(file.getError().message()).lower());

  StringRef bytes = (*file)->getBuffer();
  if (bytes.starts_with("PK"))
    return Error::success();
  if (bytes.starts_with("version https://git-lfs"))
    return makeError("it is a Git LFS pointer; fetch the file itself with "
                     "'git lfs pull'");
  if (bytes.substr(4, 4) == "ET12")
    return needsExport("an ExecuTorch program");
  if (bytes.substr(8, 2) == "{\"")
    return needsExport("a safetensors file of weights");
  if (bytes.starts_with("\x80"))
    return needsExport("a pickle, such as a torch.save checkpoint");
  if (bytes.starts_with("\x89HDF"))
    return needsExport("an HDF5 file, such as a Keras model");
  if (bytes.starts_with("\x93NUMPY"))
    return needsExport("a NumPy array");
  if (bytes.substr(4, 4) == "ORTM")
    return makeError("it is in ONNX Runtime's own format; give the .onnx file "
                     "that it was made from");
  if (path.ends_with_insensitive(".onnx"))
    return makeError("it does not start as an ONNX file does; export or "
                     "download the model again");
  return needsExport("no zip archive");
}

Error describeOtherArchive(ArrayRef<std::string> names) {
  auto has = [&](StringRef ending) {
    return llvm::any_of(names,
                        [&](StringRef name) { return name.ends_with(ending); });
  };
  if (has("constants.pkl"))
    return needsExport("a TorchScript model");
  if (has("data.pkl"))
    return needsExport("a torch.save checkpoint");
  if (has("serialized_exported_program.json"))
    return makeError("it is in the older format of PyTorch 2.7 and before; "
                     "export the model again with PyTorch 2.9 to 2.14");
  if (has(".pt2"))
    return makeError("it is a zip archive around a .pt2 file; unpack it first");
  if (has(".so"))
    return needsExport("an AOTInductor package");
  if (has(".npy"))
    return needsExport("an archive of NumPy arrays");
  return needsExport("a zip archive without 'models/model.json'");
}

} // namespace mlir::armedge
