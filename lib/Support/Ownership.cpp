// A seal holds the checksum that its file has while the seal's digits are zero.

#include "armedge/Support/Ownership.h"

#include "armedge/Support/WriteFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

static constexpr StringLiteral kBlankDigits = "00000000";

uint32_t getChecksum(StringRef bytes, uint32_t start) {
  return bytes.empty() ? start
                       : llvm::crc32(start, llvm::arrayRefFromStringRef(bytes));
}

namespace {
/// Keeps nothing of what is written, since a model's text may not fit memory.
class ChecksumStream : public raw_ostream {
public:
  static uint32_t measure(SealedWriter write, StringRef seal) {
    ChecksumStream stream;
    write(stream, seal);
    stream.flush();
    return stream.checksum;
  }

private:
  void write_impl(const char *data, size_t count) override {
    checksum = getChecksum({data, count}, checksum);
    size += count;
  }
  uint64_t current_pos() const override { return size; }

  uint32_t checksum = 0;
  uint64_t size = 0;
};
} // namespace

static std::string getSealPrefix(StringRef kind) {
  return ("armedge-" + kind + "-crc32:").str();
}

static std::string formatSealDigits(uint32_t checksum) {
  return llvm::utohexstr(checksum, /*LowerCase=*/true, kBlankDigits.size());
}

static std::string computeSeal(StringRef kind, SealedWriter write) {
  std::string prefix = getSealPrefix(kind);
  return prefix + formatSealDigits(ChecksumStream::measure(
                      write, prefix + kBlankDigits.str()));
}

std::string makeSealed(StringRef kind, SealedWriter write) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  write(stream, computeSeal(kind, write));
  return bytes;
}

bool hasSeal(StringRef bytes, StringRef kind) {
  return bytes.contains(getSealPrefix(kind));
}

bool hasIntactSeal(StringRef bytes, StringRef kind) {
  std::string prefix = getSealPrefix(kind);
  auto isIntactAt = [&](size_t position) {
    if (position == StringRef::npos)
      return false;
    size_t digits = position + prefix.size();
    uint32_t checksum = 0;
    for (StringRef part : {bytes.take_front(digits), StringRef(kBlankDigits),
                           bytes.substr(digits + kBlankDigits.size())})
      checksum = getChecksum(part, checksum);
    return bytes.substr(digits).starts_with(formatSealDigits(checksum));
  };
  // A seal stands before or after all of the user's text, which may hold one.
  return isIntactAt(bytes.find(prefix)) || isIntactAt(bytes.rfind(prefix));
}

Error checkReplaceable(StringRef path, StringRef what,
                       function_ref<bool(StringRef bytes)> isEarlierResult) {
  if (!llvm::sys::fs::is_regular_file(path))
    return Error::success();
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (file &&
      ((*file)->getBufferSize() == 0 || isEarlierResult((*file)->getBuffer())))
    return Error::success();
  return makeError("{0} would replace '{1}', which is no earlier result of "
                   "that kind, or was changed since; move or delete it, or "
                   "choose another name",
                   what, path);
}

Error saveSealed(StringRef path, StringRef kind, StringRef what,
                 SealedWriter write) {
  auto isEarlierResult = [&](StringRef bytes) {
    return hasIntactSeal(bytes, kind) ||
           getChecksum(bytes) == ChecksumStream::measure(write, "");
  };
  if (path != "-")
    if (Error error = checkReplaceable(path, what, isEarlierResult))
      return error;
  std::string seal = computeSeal(kind, write);
  if (std::error_code error =
          replaceFile(path, [&](raw_ostream &out) { write(out, seal); }))
    return makeError("cannot write '{0}': {1}", path, error.message());
  return Error::success();
}

} // namespace mlir::armedge
