#include "armedge/Support/TextFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

static constexpr uint64_t kMaxTextBytes = 16 << 20;

Expected<std::string> readTextFile(StringRef path, StringRef role) {
  auto fail = [&](const Twine &problem) {
    return makeError("cannot read {0} '{1}': {2}", role, path, problem.str());
  };
  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(path, status))
    return fail(error.message() + "; check the path");
  // A pipe may never end, and a compile may read the file more than once.
  if (!llvm::sys::fs::is_regular_file(status))
    return fail("it is not a regular file; check the path");
  if (status.getSize() > kMaxTextBytes)
    return fail("it exceeds the limit of " + Twine(kMaxTextBytes >> 20) +
                " MiB; check that it is the right file");
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return fail(file.getError().message());

  StringRef rest = (*file)->getBuffer();
  rest.consume_front("\xEF\xBB\xBF");
  std::string text;
  for (size_t number = 1; !rest.empty(); ++number) {
    StringRef line = rest.substr(0, rest.find_first_of("\r\n"));
    if (!llvm::json::isUTF8(line) || line.contains('\0'))
      return makeError(
          "{0}:{1}: this is not UTF-8 text; save the file as UTF-8", path,
          number);
    text.append(line).push_back('\n');
    rest = rest.drop_front(line.size());
    if (!rest.consume_front("\r\n"))
      rest = rest.substr(1);
  }
  return text;
}

} // namespace mlir::armedge
