// An open .pt2 file: its program and its stored tensors.

#ifndef ARMEDGE_IMPORT_ARCHIVE_ARCHIVE_H
#define ARMEDGE_IMPORT_ARCHIVE_ARCHIVE_H

#include "Archive/Schema.h"
#include "armedge/Data/ZipArchive.h"

namespace mlir::armedge {

/// Errors continue the sentence "cannot import 'model.pt2': ".
class Archive {
public:
  static Expected<Archive> open(StringRef path);

  const pt2::Program &getProgram() const { return program; }

  /// Where the parameter, buffer or constant of that dotted name lies.
  Expected<const pt2::Payload &> findPayload(StringRef name) const;

  /// The tensor's elements, row-major, with floats as F32. They are mapped if
  /// the file holds them so.
  Expected<HostTensor> loadTensor(StringRef name);

  /// Whether the export had `count` example tensors in as many storages. False
  /// if the file does not tell.
  bool hasDistinctExamples(size_t count) const;

private:
  Expected<SharedBytes> read(const Twine &name) const;
  Expected<llvm::json::Value> readJson(const Twine &name) const;
  Error checkSize() const;
  Error readModel(StringRef name);

  std::unique_ptr<ZipArchive> zip;
  /// The top folder, with its slash.
  std::string root;
  std::string modelName;
  pt2::Program program;
  llvm::StringMap<pt2::Payload> payloads;
  /// Several tensors may be views of one file.
  llvm::StringMap<SharedBytes> storages;
};

/// An error that says what the file is, unless it may be a zip archive.
Error checkFileStart(StringRef path);

/// Says what an archive is that has these entries and no exported program.
Error describeOtherArchive(ArrayRef<std::string> names);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_ARCHIVE_ARCHIVE_H
