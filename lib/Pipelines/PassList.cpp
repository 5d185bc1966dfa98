#include "PassList.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

PassCall &PassCall::with(StringRef option, const std::string &value) {
  if (!value.empty())
    options.push_back(option.str() + "=" + quote(value));
  return *this;
}

PassCall &PassCall::with(StringRef option, ArrayRef<std::string> values) {
  std::vector<std::string> quoted;
  for (const std::string &value : values)
    quoted.push_back(quote(value));
  // The parser strips one pair of quotes or braces before it splits a list.
  if (!values.empty())
    options.push_back(option.str() + "={" + llvm::join(quoted, ",") + "}");
  return *this;
}

PassCall &PassCall::withFlag(StringRef option, bool isSet) {
  return isSet ? with(option, std::string("true")) : *this;
}

/// MLIR's parser knows quotes but no escapes, and counts braces within them.
std::string PassCall::quote(StringRef value) {
  auto isPlain = [](char letter) {
    return llvm::isAlnum(letter) || StringRef("+-./:_").contains(letter);
  };
  if (!value.empty() && llvm::all_of(value, isPlain))
    return value.str();
  int depth = 0;
  for (char letter : value)
    if (depth >= 0)
      depth += (letter == '{') - (letter == '}');
  char mark = value.contains('"') ? '\'' : '"';
  if (unquotable.empty() && (depth != 0 || value.contains(mark)))
    unquotable = value;
  return mark + value.str() + mark;
}

Expected<std::string> PassCall::print() const {
  if (!unquotable.empty())
    return makeError("cannot pass '{0}' to a pass, since it has an unmatched "
                     "brace or both kinds of quotes; rename it",
                     unquotable);
  return options.empty() ? name : name + "{" + llvm::join(options, " ") + "}";
}

std::vector<std::string> getPassNames(StringRef pipeline) {
  std::vector<std::string> names(1);
  int depth = 0;
  for (char letter : pipeline) {
    if (letter == '{' || letter == '}')
      depth += letter == '{' ? 1 : -1;
    else if (depth > 0 || llvm::isSpace(letter) || letter == ')')
      continue;
    else if (letter == '(') // What came before it names an op.
      names.back().clear();
    else if (letter == ',')
      names.emplace_back();
    else
      names.back() += letter;
  }
  return names;
}

} // namespace mlir::armedge
