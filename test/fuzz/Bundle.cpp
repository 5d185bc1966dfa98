#include "Bundle.h"

#include "../../lib/Data/ZipFormat.h"
#include "armedge/Support/Ownership.h"
#include "llvm/ADT/Twine.h"

#include <filesystem>
#include <fstream>
#include <unistd.h>
#include <zlib.h>

namespace mlir::armedge::fuzz {

static constexpr StringLiteral kBeforeName = "\n==> ", kAfterName = " <==\n";

std::vector<Member> splitBundle(StringRef input) {
  std::vector<Member> members;
  while (input.consume_front(kBeforeName)) {
    auto [name, rest] = input.split(kAfterName);
    StringRef bytes = rest.substr(0, rest.find(kBeforeName));
    members.push_back({name.str(), bytes.str()});
    input = rest.drop_front(bytes.size());
  }
  return members;
}

std::string joinBundle(ArrayRef<Member> members) {
  std::string bundle;
  for (const Member &member : members)
    bundle +=
        (Twine(kBeforeName) + member.name + kAfterName + member.bytes).str();
  return bundle;
}

/// zlib's format, less its header and its trailer.
static std::string deflateBytes(StringRef bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef *>(packed.data()), &size,
            bytes.bytes_begin(), bytes.size(), Z_BEST_SPEED);
  return packed.substr(2, size - 6);
}

template <typename Record>
static std::string encodeRecord(Record &record) {
  record.signature = Record::kSignature;
  return {zip::getBytes(record).data(), sizeof(Record)};
}

std::string zipMembers(ArrayRef<Member> members, bool compress) {
  std::string archive, directory;
  for (const auto &[name, bytes] : members) {
    std::string packed = compress ? deflateBytes(bytes) : bytes;
    zip::LocalHeader local{};
    local.entry.method = compress ? zip::kDeflated : zip::kStored;
    local.entry.checksum = getChecksum(bytes);
    local.entry.packedSize = packed.size();
    local.entry.size = bytes.size();
    local.entry.nameSize = name.size();
    zip::DirectoryHeader listed{};
    listed.entry = local.entry;
    listed.headerOffset = archive.size();
    archive.append(encodeRecord(local)).append(name).append(packed);
    directory.append(encodeRecord(listed)).append(name);
  }
  zip::End end{};
  end.entries = members.size();
  end.entriesOnDisk = members.size();
  end.directorySize = directory.size();
  end.directoryOffset = archive.size();
  return archive + directory + encodeRecord(end);
}

/// New files each time, since a context may still have the old ones mapped.
static std::filesystem::path clearScratch() {
  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               ("armedge-fuzz-" + std::to_string(getpid()));
  std::filesystem::remove_all(path);
  return path;
}

std::string writeScratchFile(StringRef bytes) {
  std::string path = clearScratch();
  std::ofstream(path, std::ios::binary) << std::string_view(bytes);
  return path;
}

std::string writeScratchFolder(ArrayRef<Member> members) {
  std::filesystem::path path = clearScratch();
  std::filesystem::create_directory(path);
  for (const auto &[name, bytes] : members)
    if (!StringRef(name).contains('/'))
      std::ofstream(path / name, std::ios::binary) << bytes;
  return path;
}

} // namespace mlir::armedge::fuzz
