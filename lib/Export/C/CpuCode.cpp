#include "C/CpuCode.h"
#include "C/Helpers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

using llvm::formatv;

/// The text of the function `name` of Helpers.h, or else empty.
static std::string instantiateHelper(StringRef name) {
  for (const CHelper &helper : kCHelpers) {
    if (name == helper.name)
      return helper.text.str();
    StringRef stem = helper.name, type = name;
    if (!stem.consume_back("$T") || !type.consume_front(stem) ||
        !(type == "float" || type == "bool" || type.ends_with("_t")))
      continue;
    std::string text;
    for (StringRef rest = helper.text; !rest.empty();) {
      auto [literal, next] = rest.split('$');
      text += literal;
      if (!next.empty())
        text += (next.front() == 'U' ? "u" : "") + type.str();
      rest = next.substr(1);
    }
    return text;
  }
  return "";
}

std::vector<size_t> CpuCode::findNeeds(StringRef code, StringRef self) {
  std::vector<size_t> needs;
  for (StringRef name : findIdentifiers(code)) {
    if (name == self)
      continue;
    if (!numbers.contains(name))
      if (std::string text = instantiateHelper(name); !text.empty())
        add(name.str(), text + "\n\n");
    if (auto found = numbers.find(name); found != numbers.end())
      needs.push_back(found->second);
  }
  return needs;
}

void CpuCode::add(const std::string &name, const std::string &text,
                  int64_t bytes) {
  std::vector<size_t> needs = findNeeds(text, name);
  numbers[name] = definitions.size();
  definitions.push_back({text, std::move(needs), std::nullopt, bytes});
}

static std::string convertNumber(const std::string &expression, DType from,
                                 DType to) {
  if (from == to)
    return expression;
  if (to == DType::Bool)
    return formatv("(({0}) != 0)", expression);
  return formatv("({0}){1}({2})", getCType(to),
                 isFloat(from) && !isFloat(to) ? "whole_part" : "", expression);
}

std::string CpuCode::convert(const std::string &expression, DType dtype,
                             Type type) {
  std::string real = convertNumber(expression, dtype, getRealDType(type));
  if (!isa<quant::QuantizedType>(getElementTypeOrSelf(type)))
    return real;
  QuantParams params = QuantParams::of(type);
  int64_t zero = params.getZeroPoint();
  return formatv("(quantize({0}, {1}, {2}, {3}) + {4})", real,
                 spellNumber(1.0F / float(params.getScale())),
                 spellNumber(double(params.minCode - zero)),
                 spellNumber(double(params.maxCode - zero)), zero);
}

/// One number and a count from 0 need no table.
std::string CpuCode::readStored(Value value, const std::string &position,
                                const HostTensor &data) {
  ArrayRef<char> bytes = data.bytes();
  size_t width = getByteWidth(data.getDType());
  std::string type = getCType(data.getDType());
  if (bytes.empty())
    return "0";
  if (bytes.drop_front(width) == bytes.drop_back(width))
    return spellNumber(data);
  if (!isFloat(data.getDType()) &&
      llvm::equal(data.cast(DType::I64).values<int64_t>(),
                  llvm::seq(data.getNumElements())))
    return formatv("({0})({1})", type, position);
  std::string &name = tables[{value, int(data.getDType())}];
  if (name.empty()) {
    name = formatv("constant{0}", definitions.size());
    add(name, defineWords("static const uint32_t " + name, data),
        int64_t(llvm::alignTo(bytes.size(), sizeof(uint32_t))));
  }
  return formatv("table_{0}({1}, {2})", type, name, position);
}

std::string CpuCode::read(Value value, const Twine &position, DType dtype) {
  Type type = value.getType();
  if (!functions.contains(value))
    return readStored(value, position.str(),
                      getStoredValues(value).cast(dtype));
  std::string element =
      formatv("{0}({1})", functions.at(value), position.str());
  if (isQuantizedTensor(type)) {
    QuantParams params = QuantParams::of(type);
    element = formatv("rounded(((float){0} - {1}) * {2})", element,
                      spellNumber(double(params.getZeroPoint())),
                      spellNumber(params.getScale()));
  }
  return convertNumber(element, getRealDType(type), dtype);
}

std::string CpuCode::read(Value value, const Twine &position, Type element) {
  if (getElementTypeOrSelf(value) != getElementTypeOrSelf(element)) {
    DType dtype = getRealDType(element);
    return convert(read(value, position, dtype), dtype, element);
  }
  if (!functions.contains(value))
    return readStored(value, position.str(), getStoredTensor(value));
  return formatv("{0}({1})", functions.at(value), position.str());
}

void CpuCode::define(Value value, StringRef body) {
  std::string name = formatv("tensor{0}", definitions.size());
  Operation *op = value.getDefiningOp();
  bool usesIndex = llvm::is_contained(findIdentifiers(body), "i");
  add(name, formatv("/* {0} {1} */\nstatic {2} {3}(int32_t i) {{\n{4}{5}}\n\n",
                    op ? op->getName().getStringRef() : "input",
                    formatShape(getShape(value)),
                    getCType(getStorageDType(value.getType())), name,
                    usesIndex ? "" : "  (void)i;\n", body));
  functions[value] = name;
}

void CpuCode::bind(Value value, size_t buffer) {
  define(value,
         formatv("  return load_{0}({1}, i);\n",
                 getCType(getStorageDType(value.getType())), getOffset(buffer))
             .str());
  homes[value] = buffer;
}

std::optional<size_t> CpuCode::findBuffer(Value value) const {
  auto found = homes.find(value);
  return found == homes.end() ? std::nullopt : std::optional(found->second);
}

std::string CpuCode::getOffset(size_t buffer) {
  return formatv("BUFFER{0}", buffer);
}

size_t CpuCode::addBuffer(int64_t bytes, std::optional<int64_t> offset) {
  add(getOffset(buffers.size()), "");
  definitions.back().buffer = buffers.size();
  buffers.push_back({bytes, stepCount, stepCount, offset});
  return buffers.size() - 1;
}

void CpuCode::addStep(const std::string &statements) {
  for (std::vector<size_t> needs = findNeeds(statements); !needs.empty();) {
    Definition &needed = definitions[needs.back()];
    needs.pop_back();
    int64_t before = std::exchange(needed.lastStep, stepCount);
    if (before == stepCount)
      continue;
    llvm::append_range(needs, needed.needs);
    if (needed.buffer) {
      buffers[*needed.buffer].lastStep = stepCount;
    } else if (before < 0) {
      tableBytes += needed.tableBytes;
      ++functionCount;
    }
  }
  steps += statements;
  ++stepCount;
}

static int64_t countBytes(Value value) {
  return countElements(getShape(value)) *
         getByteWidth(getStorageDType(value.getType()));
}

std::string CpuCode::write(Value value, size_t buffer) {
  std::optional<size_t> home = findBuffer(value);
  if (home == buffer)
    return formatv("  /* {0} is in place. */\n", getOffset(buffer));
  if (home)
    return formatv("  memcpy(ARENA + {0}, ARENA + {1}, {2});\n",
                   getOffset(buffer), getOffset(*home), countBytes(value));
  return formatv("  for (int32_t i = 0; i < {0}; ++i)\n"
                 "    store_{1}({2}, i, {3});\n",
                 countElements(getShape(value)),
                 getCType(getStorageDType(value.getType())), getOffset(buffer),
                 read(value, "i", value.getType()));
}

size_t CpuCode::store(Value value) {
  size_t buffer = addBuffer(countBytes(value));
  addStep(write(value, buffer));
  bind(value, buffer);
  return buffer;
}

int64_t CpuCode::finish(ArrayRef<size_t> kept) {
  for (size_t buffer : kept)
    buffers[buffer].lastStep = stepCount;
  return placeBuffers(buffers);
}

std::string CpuCode::getDefinitions() const {
  std::string offsets, text;
  for (const Definition &definition : definitions) {
    if (definition.lastStep < 0)
      continue;
    text += definition.text;
    if (definition.buffer)
      offsets += formatv("#define {0} {1}u\n", getOffset(*definition.buffer),
                         *buffers[*definition.buffer].offset);
  }
  return offsets + "\n" + text;
}

} // namespace mlir::armedge
