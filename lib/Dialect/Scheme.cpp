#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/Marks.h"
#include "llvm/ADT/StringExtras.h"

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

Expected<Scheme> Scheme::parse(StringRef text) {
  std::string lower = text.lower();
  SmallVector<StringRef> words;
  llvm::SplitString(lower, words, " \t,");
  std::optional<Scheme> scheme =
      words.empty() ? std::nullopt : parseWidths(words.front());
  if (scheme && words.size() == 1)
    return *scheme;
  if (scheme && words.size() == 2 && !scheme->isFloat() &&
      (words[1] == "per-tensor" || words[1] == "per-channel")) {
    scheme->perChannel = words[1] == "per-channel";
    return *scheme;
  }
  return makeError("unknown scheme '{0}'; use int8, a16w8, a8w4 or another "
                   "a8wN or a16wN with N from 2 to 8, each with an optional "
                   "'per-tensor' after it, or float",
                   text.trim());
}

std::string Scheme::str() const {
  if (isFloat())
    return "float";
  std::string name = llvm::formatv("a{0}w{1}", activationBits, weightBits);
  return (name == "a8w8" ? "int8" : name) + (perChannel ? "" : " per-tensor");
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
