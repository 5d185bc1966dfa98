#include "armedge/Vela/IniFile.h"
#include "armedge/Support/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

static StringRef dropComment(StringRef line) {
  for (StringRef start : {" #", "\t#", " ;", "\t;"})
    line = line.split(start).first;
  line = line.trim();
  return line.starts_with("#") || line.starts_with(";") ? "" : line;
}

Expected<IniFile> IniFile::read(StringRef path) {
  Expected<std::string> text = readTextFile(path, "the board's file");
  if (!text)
    return text.takeError();
  return parse(*text, path);
}

Expected<IniFile> IniFile::parse(StringRef text, StringRef path) {
  IniFile file;
  file.path = path;
  llvm::StringSet<> sectionNames, keyNames;
  size_t number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    line = dropComment(line);
    if (line.empty())
      continue;
    auto fail = [&](const Twine &problem) {
      return makeError("{0}:{1}: {2}", path, number, problem.str());
    };
    if (StringRef name = line; name.consume_front("[") && name.contains(']')) {
      name = name.split(']').first.trim();
      if (!sectionNames.insert(name).second)
        return fail("the section [" + name + "] comes twice; rename one");
      file.sections.push_back({name.str()});
      keyNames.clear();
      continue;
    }
    auto [name, value] = line.split('=');
    if (!line.contains('=') || file.sections.empty())
      return fail("expected a [section], and below it lines of key=value");
    if (!keyNames.insert(name.trim()).second)
      return fail("the key '" + name.trim() + "' comes twice; remove one");
    file.sections.back().keys.push_back(
        {name.trim().str(), value.trim().str(), number});
  }
  return file;
}

std::vector<std::string> IniFile::listSections(StringRef prefix) const {
  std::vector<std::string> names;
  for (const Section &section : sections)
    if (StringRef name = section.name; name.consume_front(prefix))
      names.push_back(name.str());
  return names;
}

Expected<std::vector<IniFile::Key>> IniFile::getKeys(StringRef name) const {
  static constexpr size_t kMostAncestors = 64;
  std::vector<Key> keys;
  llvm::StringSet<> names;
  const Key *parent = nullptr;
  for (size_t depth = 0; depth <= kMostAncestors; ++depth) {
    auto section = std::ranges::find(sections, name, &Section::name);
    if (section == sections.end())
      return makeError("{0}: there is no section [{1}] to inherit from{2}",
                       parent ? locate(*parent) : path, name,
                       suggestName(name, listSections("")));
    parent = findKey(section->keys, "inherit");
    for (const Key &key : section->keys)
      if (&key != parent && names.insert(key.name).second)
        keys.push_back(key);
    if (!parent)
      return keys;
    name = parent->value;
  }
  return makeError("{0}: [{1}] inherits from itself; remove this line",
                   locate(*parent), name);
}

std::string IniFile::locate(const Key &key) const {
  return llvm::formatv("{0}:{1}", path, key.line);
}

const IniFile::Key *findKey(ArrayRef<IniFile::Key> keys, StringRef name) {
  const auto *found = std::ranges::find(keys, name, &IniFile::Key::name);
  return found == keys.end() ? nullptr : found;
}

std::string formatSection(const Twine &name, ArrayRef<IniFile::Key> keys) {
  std::string text = ("[" + name + "]\n").str();
  for (const IniFile::Key &key : keys)
    text += key.name + "=" + key.value + "\n";
  return text;
}

} // namespace mlir::armedge
