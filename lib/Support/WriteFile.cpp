#include "armedge/Support/WriteFile.h"

#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

static std::error_code takeError(llvm::raw_fd_ostream &stream) {
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

static std::error_code writeInPlace(StringRef path,
                                    function_ref<void(raw_ostream &)> write) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  if (error)
    return error;
  write(stream);
  if (path != "-")
    stream.close();
  return takeError(stream);
}

std::error_code writeFile(StringRef path, StringRef bytes) {
  return writeInPlace(path, [&](raw_ostream &stream) { stream << bytes; });
}

std::error_code replaceFile(StringRef path,
                            function_ref<void(raw_ostream &)> write) {
  namespace fs = llvm::sys::fs;
  fs::file_status status;
  if (path == "-" || (!fs::status(path, status, /*follow=*/false) &&
                      !fs::is_regular_file(status)))
    return writeInPlace(path, write);
  llvm::Expected<fs::TempFile> file =
      fs::TempFile::create(path + ".%%%%%%.tmp");
  if (!file)
    return llvm::errorToErrorCode(file.takeError());
  llvm::raw_fd_ostream stream(file->FD, /*shouldClose=*/false);
  write(stream);
  if (std::error_code error = takeError(stream)) {
    llvm::consumeError(file->discard());
    return error;
  }
  return llvm::errorToErrorCode(file->keep(path));
}

} // namespace mlir::armedge
