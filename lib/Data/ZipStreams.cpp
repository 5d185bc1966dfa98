// Reads any range of a zip entry with bounded memory.

#include "ByteSource.h"
#include "ZipFormat.h"
#include "armedge/Data/ZipArchive.h"
#include "armedge/Support/Ownership.h"
#include "llvm/ADT/IntervalMap.h"
#include "llvm/ADT/StringExtras.h"

#include <list>
#include <zlib.h>

namespace mlir::armedge {
namespace {

/// Sums the checksums of the ranges that were read until they cover the entry,
/// so that checking costs no pass of its own. A CRC is linear: each range adds
/// its own, moved past the bytes that follow it, and the order does not matter.
class ChecksumLedger {
public:
  ChecksumLedger(uint64_t size, uint32_t expected)
      : size(size), unread(size), difference(expected) {}

  /// Returns false once the entry is known to be corrupt.
  bool record(uint64_t offset, StringRef bytes) {
    uint64_t end = offset + bytes.size();
    std::unique_lock lock(mutex);
    if (!bytes.empty() && !covered.overlaps(offset, end - 1)) {
      covered.insert(offset, end - 1, true);
      lock.unlock();
      uint32_t share = crc32_combine(getChecksum(bytes), 0, size - end);
      lock.lock();
      difference ^= share;
      unread -= bytes.size();
    }
    return size == 0 || unread > 0 || difference == 0;
  }

private:
  using Ranges = llvm::IntervalMap<uint64_t, bool>;

  uint64_t size, unread;
  uint32_t difference;
  std::mutex mutex;
  Ranges::Allocator allocator;
  Ranges covered{allocator};
};

/// A place in a deflate stream from which inflating can go on.
struct InflateCursor {
  InflateCursor() { inflateInit2(&stream, -MAX_WBITS); }
  InflateCursor(const InflateCursor &other)
      : packedPosition(other.packedPosition), position(other.position) {
    inflateCopy(&stream, const_cast<z_stream *>(&other.stream));
  }
  ~InflateCursor() { inflateEnd(&stream); }

  z_stream stream{};
  uint64_t packedPosition = 0;
  uint64_t position = 0;
};

class EntrySource : public ByteSource {
public:
  EntrySource(std::shared_ptr<FileSource> file, const ZipEntry &entry,
              std::string label)
      : ByteSource(std::move(label), entry.size), file(std::move(file)),
        entry(entry), ledger(entry.size, entry.checksum) {}

private:
  static constexpr size_t kChunkSize = size_t(64) << 10;
  /// Threads read slightly out of order. Cursors that were left behind save
  /// the stragglers from inflating the entry from its start.
  static constexpr size_t kMaxCursors = 64;

  Error readInBounds(uint64_t offset,
                     MutableArrayRef<char> buffer) const override {
    if (Error error = entry.method == zip::kStored
                          ? file->read(entry.offset + offset, buffer)
                          : inflateAt(offset, buffer))
      return error;
    if (!ledger.record(offset, llvm::toStringRef(buffer)))
      return makeCorruptError("its checksum is wrong");
    return Error::success();
  }

  /// The most recently used cursor, at or before `offset`.
  InflateCursor &takeCursor(uint64_t offset) const {
    auto best = cursors.end();
    for (auto it = cursors.begin(); it != cursors.end(); ++it)
      if (it->position <= offset &&
          (best == cursors.end() || it->position > best->position))
        best = it;
    if (best == cursors.end())
      cursors.emplace_front();
    else if (best->position == offset)
      cursors.splice(cursors.begin(), cursors, best);
    else
      cursors.push_front(*best);
    if (cursors.size() > kMaxCursors)
      cursors.pop_back();
    return cursors.front();
  }

  Error inflateAt(uint64_t offset, MutableArrayRef<char> buffer) const {
    std::scoped_lock lock(mutex);
    InflateCursor &cursor = takeCursor(offset);
    std::vector<char> skipped(std::min(kChunkSize, offset - cursor.position));
    while (cursor.position < offset)
      if (Error error = advance(cursor, MutableArrayRef(skipped).take_front(
                                            offset - cursor.position)))
        return error;
    return advance(cursor, buffer);
  }

  Error advance(InflateCursor &cursor, MutableArrayRef<char> buffer) const {
    std::vector<char> packed;
    z_stream &stream = cursor.stream;
    while (!buffer.empty()) {
      packed.resize(std::min({kChunkSize, buffer.size(),
                              entry.packedSize - cursor.packedPosition}));
      if (Error error =
              file->read(entry.offset + cursor.packedPosition, packed))
        return error;
      size_t room = std::min<size_t>(buffer.size(), INT32_MAX);
      stream.next_in = reinterpret_cast<Bytef *>(packed.data());
      stream.avail_in = packed.size();
      stream.next_out = reinterpret_cast<Bytef *>(buffer.data());
      stream.avail_out = room;
      int status = inflate(&stream, Z_NO_FLUSH);
      cursor.packedPosition += packed.size() - stream.avail_in;
      cursor.position += room - stream.avail_out;
      buffer = buffer.drop_front(room - stream.avail_out);
      if (status != Z_OK && (status != Z_STREAM_END || !buffer.empty()))
        return makeCorruptError("it cannot be unpacked");
    }
    return Error::success();
  }

  std::shared_ptr<FileSource> file;
  ZipEntry entry;
  mutable ChecksumLedger ledger;
  mutable std::mutex mutex;
  mutable std::list<InflateCursor> cursors;
};

} // namespace

Expected<std::shared_ptr<ByteSource>> ZipArchive::stream(StringRef name) const {
  Expected<ZipEntry> entry = locate(name);
  if (!entry)
    return entry.takeError();
  return std::make_shared<EntrySource>(
      file, *entry, ("'" + name + "' in " + file->getLabel()).str());
}

} // namespace mlir::armedge
