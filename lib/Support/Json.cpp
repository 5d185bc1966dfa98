#include "armedge/Support/Json.h"

#include "armedge/Support/Limits.h"

namespace mlir::armedge {

Expected<llvm::json::Value> parseJson(StringRef text) {
  int depth = 0;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    char letter = text[index];
    if (letter == '"')
      inString = !inString;
    else if (inString)
      index += letter == '\\';
    else if (letter == ']' || letter == '}')
      --depth;
    else if ((letter == '[' || letter == '{') && ++depth > kMaxNesting)
      return makeError("it is nested more than {0} levels deep", kMaxNesting);
  }
  return llvm::json::parse(text);
}

} // namespace mlir::armedge
