#include "C/Syntax.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include <cmath>

namespace mlir::armedge {

std::string getCType(DType dtype) {
  if (isFloat(dtype))
    return dtype == DType::F32 ? "float" : "double";
  return getDTypeName(dtype).str() + (dtype == DType::Bool ? "" : "_t");
}

std::string spellNumber(const HostTensor &tensor) {
  if (!isFloat(tensor.getDType())) {
    int64_t number = tensor.cast(DType::I64).values<int64_t>().front();
    if (number == INT64_MIN)
      return "INT64_MIN";
    return llvm::formatv(number < 0 ? "({0})" : "{0}", number);
  }
  double number = tensor.getElement(0);
  if (!std::isfinite(number))
    return std::isnan(number) ? "NAN" : number < 0 ? "(-INFINITY)" : "INFINITY";
  return llvm::formatv(std::signbit(number) ? "({0})" : "{0}",
                       llvm::format("%af", number));
}

std::string spellNumber(double number, DType dtype) {
  return spellNumber(HostTensor::scalar(number).cast(dtype));
}

std::string defineWords(const Twine &declaration, StringRef bytes) {
  constexpr size_t kWordsPerLine = 8;
  size_t count = std::max<size_t>(llvm::divideCeil(bytes.size(), 4), 1);
  std::string text;
  llvm::raw_string_ostream out(text);
  out << declaration << "[" << count << "] = {";
  for (size_t index = 0; index < count; ++index) {
    char word[4] = {};
    llvm::copy(bytes.substr(index * 4, 4), word);
    out << (index % kWordsPerLine ? " " : "\n  ")
        << llvm::format_hex(llvm::support::endian::read32le(word), 10) << ",";
  }
  out << "\n};\n";
  return text;
}

std::string defineWords(const Twine &declaration, const HostTensor &tensor) {
  return defineWords(declaration,
                     StringRef(tensor.bytes().data(), tensor.bytes().size())) +
         "\n";
}

std::string spellPosition(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                          int64_t offset, StringRef variable) {
  SmallVector<std::string> terms;
  if (offset != 0)
    terms.push_back(std::to_string(offset));
  int64_t total = countElements(shape), inner = 1;
  for (int64_t axis = int64_t(shape.size()) - 1; axis >= 0;) {
    int64_t size = shape[axis], stride = strides[axis];
    // Axes that continue each other count as one.
    for (--axis; axis >= 0 && size > 1 &&
                 (shape[axis] == 1 || strides[axis] == stride * size);
         --axis)
      size *= shape[axis];
    std::string term = variable.str();
    if (inner > 1)
      term += " / " + std::to_string(inner);
    inner *= size;
    if (inner < total)
      term += " % " + std::to_string(size);
    if (stride != 1)
      term += " * " + std::to_string(stride);
    if (size > 1 && stride != 0)
      terms.push_back(term);
  }
  return terms.empty() ? "0" : llvm::join(llvm::reverse(terms), " + ");
}

SmallVector<StringRef> findIdentifiers(StringRef code) {
  auto isPart = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  SmallVector<StringRef> words;
  while (!(code = code.drop_until(isPart)).empty()) {
    if (!llvm::isDigit(code.front()))
      words.push_back(code.take_while(isPart));
    code = code.drop_while(isPart);
  }
  return words;
}

} // namespace mlir::armedge
