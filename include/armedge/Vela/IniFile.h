// The sections and keys of an `.ini` file, as Vela and board files have them.

#ifndef ARMEDGE_VELA_INIFILE_H
#define ARMEDGE_VELA_INIFILE_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

class IniFile {
public:
  struct Key {
    std::string name, value;
    size_t line = 0;
  };

  static Expected<IniFile> read(StringRef path);

  /// `path` is what messages call the file.
  static Expected<IniFile> parse(StringRef text, StringRef path);

  /// What follows `prefix` in the names of the sections that start so.
  std::vector<std::string> listSections(StringRef prefix) const;

  /// The keys of a section that exists, and those that it inherits.
  Expected<std::vector<Key>> getKeys(StringRef section) const;

  /// Such as "kit.ini:12".
  std::string locate(const Key &key) const;

  std::string path;

private:
  struct Section {
    std::string name;
    std::vector<Key> keys;
  };

  std::vector<Section> sections;
};

/// Null if there is no such key.
const IniFile::Key *findKey(ArrayRef<IniFile::Key> keys, StringRef name);

/// A section that holds `keys`, as text.
std::string formatSection(const Twine &name, ArrayRef<IniFile::Key> keys);

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_INIFILE_H
