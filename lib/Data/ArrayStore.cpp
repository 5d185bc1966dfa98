#include "ArrayStore.h"

#include "llvm/Support/Path.h"

namespace mlir::armedge {

namespace fs = llvm::sys::fs;

Error ArrayStore::listFolder() {
  std::error_code error;
  for (fs::directory_iterator it(path, error), end; !error && it != end;
       it.increment(error)) {
    StringRef name = llvm::sys::path::filename(it->path());
    if (!name.starts_with(".") && name.consume_back(".npy"))
      names.push_back(name.str());
  }
  if (error)
    return makeError("cannot read '{0}': {1}", path, error.message());
  llvm::sort(names,
             [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return Error::success();
}

Expected<ArrayStore> ArrayStore::open(StringRef path) {
  ArrayStore store;
  store.path = path;
  store.isFolder = fs::is_directory(path);
  if (store.isFolder) {
    if (Error error = store.listFolder())
      return error;
    return store;
  }

  Expected<std::shared_ptr<FileSource>> file = FileSource::open(path);
  if (!file)
    return file.takeError();
  char start[kNpyMagic.size()];
  StringRef magic(start, std::min(sizeof(start), (*file)->getSize()));
  if (Error error = (*file)->read(0, {start, magic.size()}))
    return error;
  if (kNpyMagic.starts_with(magic)) {
    store.names.push_back(llvm::sys::path::stem(path).str());
    return store;
  }
  if (!magic.starts_with("PK"))
    return makeError("'{0}' is neither a .npy nor a .npz file; save the "
                     "samples with np.save or np.savez",
                     path);
  if (Error error = ZipArchive::open(path).moveInto(store.archive))
    return error;
  for (StringRef name : store.archive->getNames())
    if (!name.starts_with("__MACOSX/") && name.consume_back(".npy"))
      store.names.push_back(name.str());
  return store;
}

Expected<std::unique_ptr<NpyArray>>
ArrayStore::openArray(StringRef name) const {
  std::string fileName = (name + ".npy").str();
  std::shared_ptr<ByteSource> source;
  if (Error error =
          archive ? archive->stream(fileName).moveInto(source)
                  : FileSource::open(isFolder ? path + "/" + fileName : path)
                        .moveInto(source))
    return error;
  return NpyArray::open(std::move(source));
}

} // namespace mlir::armedge
