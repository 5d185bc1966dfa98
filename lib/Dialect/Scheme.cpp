#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/Marks.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge {

static std::optional<Scheme> parseWidths(StringRef name) {
  if (name == "float")
    return Scheme{.activationBits = 0};
  if (name == "int8")
    return Scheme();
  Scheme scheme;
  if (!name.consume_front("a") ||
      name.consumeInteger(10, scheme.activationBits) ||
      !name.consume_front("w") || name.getAsInteger(10, scheme.weightBits))
    return std::nullopt;
  if ((scheme.activationBits != 8 && scheme.activationBits != 16) ||
      scheme.weightBits < 2 || scheme.weightBits > 8)
    return std::nullopt;
  return scheme;
}

/// Takes one option of the weights, with its number, off the front of `words`.
static bool takeOption(ArrayRef<StringRef> &words, Scheme &scheme) {
  StringRef word = words.consume_front();
  if (word == "per-tensor" || word == "per-channel") {
    scheme.perChannel = word == "per-channel";
    return true;
  }
  if (word == "sparse")
    return scheme.isSparse = true;
  if (words.empty())
    return false;
  StringRef number = words.consume_front();
  if (word == "step")
    return !number.getAsDouble(scheme.step) && scheme.step > 0 &&
           scheme.step <= Scheme::kLargestStep;
  return word == "rank" && !number.getAsInteger(10, scheme.rank) &&
         scheme.rank > 0;
}

Expected<Scheme> Scheme::parse(StringRef text) {
  std::string lower = text.lower();
  SmallVector<StringRef> words;
  llvm::SplitString(lower, words, " \t,");
  if (!words.empty() && words.front() == "sparse")
    words.insert(words.begin(), "int8");
  std::optional<Scheme> scheme =
      words.empty() ? std::nullopt : parseWidths(words.front());
  if (!scheme || (scheme->isFloat() && words.size() > 1))
    return makeError("unknown scheme '{0}'; use int8, a16w8, a8w4 or another "
                     "a8wN or a16wN with N from 2 to 8, or float",
                     text.trim());
  for (ArrayRef<StringRef> rest = ArrayRef(words).drop_front(); !rest.empty();)
    if (!takeOption(rest, *scheme))
      return makeError("unknown scheme '{0}'; after '{1}' may stand "
                       "per-tensor, sparse, 'step S' with S above 0 and up to "
                       "{2:f0}, and 'rank N' with N from 1",
                       text.trim(), words.front(), kLargestStep);
  return *scheme;
}

std::string Scheme::str() const {
  if (isFloat())
    return "float";
  std::string name = llvm::formatv("a{0}w{1}", activationBits, weightBits);
  std::string text = name == "a8w8" ? "int8" : name;
  llvm::raw_string_ostream out(text);
  out << (perChannel ? "" : " per-tensor") << (isSparse ? " sparse" : "");
  if (step > 0)
    out << llvm::format(" step %.9g", step);
  if (rank > 0)
    out << " rank " << rank;
  return text;
}

std::optional<Scheme> readSchemeMark(Attribute mark) {
  auto text = dyn_cast_or_null<StringAttr>(mark);
  return text ? llvm::expectedToStdOptional(Scheme::parse(text)) : std::nullopt;
}

Scheme getGlobalScheme(Operation *op) {
  auto module = op->getParentOfType<ModuleOp>();
  return readSchemeMark(module->getDiscardableAttr(kSchemeMark))
      .value_or(Scheme());
}

Scheme getScheme(Operation *op) {
  if (op->hasAttr(kKeepFloatMark))
    return {.activationBits = 0};
  std::optional<Scheme> own =
      readSchemeMark(op->getDiscardableAttr(kSchemeMark));
  return own ? *own : getGlobalScheme(op);
}

} // namespace mlir::armedge
