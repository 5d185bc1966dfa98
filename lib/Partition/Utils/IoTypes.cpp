#include "Utils/IoTypes.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/PortMarks.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include <cmath>

namespace mlir::armedge {

Type getQuantizedType(DType dtype, double scale, int64_t zeroPoint,
                      MLIRContext *context) {
  auto [minCode, maxCode] = getCodeRange(dtype);
  return quant::UniformQuantizedType::get(
      minCode < 0 ? quant::QuantizationFlags::Signed : 0,
      IntegerType::get(context, 8 * getByteWidth(dtype)),
      Float32Type::get(context), scale, zeroPoint, minCode, maxCode);
}

Type getCoveringType(DType dtype, double low, double high,
                     MLIRContext *context) {
  low = std::min(low, 0.0);
  high = std::max(high, 0.0);
  auto [minCode, maxCode] = getCodeRange(dtype);
  // In TOSA, only 8-bit tensors have a zero point.
  bool isSymmetric = getByteWidth(dtype) > 1;
  float scale = isSymmetric ? std::max(-low, high) / maxCode
                            : (high - low) / (maxCode - minCode);
  if (!std::isnormal(scale))
    return getQuantizedType(dtype, 1, 0, context);
  int64_t zeroPoint = isSymmetric ? 0 : minCode - std::lround(low / scale);
  return getQuantizedType(dtype, scale, zeroPoint, context);
}

Type changeStorage(Type type, DType dtype) {
  QuantParams params = QuantParams::of(type);
  DType present = getStorageDType(type);
  MLIRContext *context = type.getContext();
  if (getByteWidth(present) == getByteWidth(dtype)) {
    int64_t shift = getCodeRange(dtype).first - getCodeRange(present).first;
    return getQuantizedType(dtype, params.getScale(),
                            params.getZeroPoint() + shift, context);
  }
  // A code is at most 255 steps from the zero point, so this is exact.
  if (getByteWidth(present) == 1 && dtype == DType::I16)
    return getQuantizedType(dtype, params.getScale() / 128, 0, context);
  return getCoveringType(dtype, params.dequantize(params.minCode),
                         params.dequantize(params.maxCode), context);
}

Expected<IoTypeRequest> IoTypeRequest::parse(StringRef text) {
  auto refuse = [&](const Twine &remedy) {
    return makeError("cannot use the I/O type '{0}'; {1}", text, remedy.str());
  };
  auto [name, rest] =
      text.contains('=') ? text.rsplit('=') : std::pair(StringRef(), text);
  SmallVector<StringRef, 3> fields;
  rest.split(fields, ':');
  auto dtype = llvm::StringSwitch<std::optional<DType>>(fields[0])
                   .Case("int8", DType::I8)
                   .Case("uint8", DType::U8)
                   .Case("int16", DType::I16)
                   .Case("float32", DType::F32)
                   .Default(std::nullopt);
  if (!dtype || fields.size() > 3)
    return refuse("write [NAME=]TYPE[:SCALE[:ZERO_POINT]], where TYPE is int8, "
                  "uint8, int16 or float32");
  IoTypeRequest request{name.str(), *dtype};
  if (fields.size() == 1)
    return request;

  if (dtype == DType::F32)
    return refuse("float32 takes no scale");
  double scale = 0;
  if (fields[1].getAsDouble(scale) || scale <= 0 ||
      !std::isnormal(float(scale)))
    return refuse("give a positive number that float32 can hold as the scale");
  request.scale = scale;
  auto [minCode, maxCode] = getCodeRange(*dtype);
  if (fields.size() == 3 &&
      (fields[2].getAsInteger(10, request.zeroPoint) ||
       request.zeroPoint < minCode || request.zeroPoint > maxCode))
    return refuse(
        llvm::formatv("give a zero point from {0} to {1}", minCode, maxCode));
  if (dtype == DType::I16 && request.zeroPoint != 0)
    return refuse("the NPU needs a zero point of 0 for int16");
  return request;
}

Type IoTypeRequest::resolve(Type inner, MLIRContext *context) const {
  if (dtype == DType::F32)
    return Float32Type::get(context);
  if (scale)
    return getQuantizedType(dtype, *scale, zeroPoint, context);
  return inner ? changeStorage(inner, dtype) : nullptr;
}

namespace {
/// An argument or result, as a request can name it.
struct NamedPort {
  std::string name;
  /// Other names for it, such as "input_0" and "inputs". State has none.
  std::string position;
  StringRef group;
  Type type;
  std::optional<IoTypeRequest> *request;
  bool hasUnknownScale;

  /// No request can name codes of more than 16 bits.
  bool takesRequests() const {
    return isRealTensor(type) ||
           (hasUnknownScale && getByteWidth(getStorageDType(type)) <= 2);
  }
};

enum class Reach { All, Group, Tensor };
} // namespace

static Reach getReach(const IoTypeRequest &request) {
  if (request.name.empty())
    return Reach::All;
  return request.name == "inputs" || request.name == "outputs" ? Reach::Group
                                                               : Reach::Tensor;
}

static std::vector<NamedPort> listPorts(func::FuncOp entry,
                                        IoTypeRequests &requests) {
  std::vector<NamedPort> ports;
  Signature signature(entry);
  for (auto [index, argument] : llvm::enumerate(signature.getArguments())) {
    bool isState = signature.getNewState(argument);
    // To the user, pixels are plain integers.
    Type type = entry.getArgAttr(index, kPixelsMark)
                    ? getElementType(DType::U8, entry.getContext())
                    : argument.getType();
    ports.push_back({signature.getName(argument),
                     isState ? "" : "input_" + std::to_string(index),
                     isState ? "" : "inputs", type, &requests.arguments[index],
                     bool(entry.getArgAttr(index, kUnknownScaleMark))});
  }
  for (auto [index, output] : llvm::enumerate(signature.getOutputs()))
    ports.push_back({signature.getName(output),
                     "output_" + std::to_string(index), "outputs",
                     output.get().getType(), &requests.results[index],
                     bool(entry.getResultAttr(index, kUnknownScaleMark))});
  return ports;
}

static Error applyToTensor(const IoTypeRequest &request,
                           ArrayRef<NamedPort> ports) {
  // A tensor may well be called "input_1" and come first.
  bool isName = llvm::any_of(
      ports, [&](const NamedPort &port) { return port.name == request.name; });
  bool isFound = false;
  for (const NamedPort &port : ports) {
    if (request.name != (isName ? port.name : port.position))
      continue;
    isFound = true;
    if (port.takesRequests())
      *port.request = request;
    else if (request.scale || request.dtype != getStorageDType(port.type))
      return makeError("cannot change the type of '{0}', which is no float "
                       "tensor; leave it out of --io-type",
                       port.name);
  }
  if (isFound)
    return Error::success();
  return makeError(
      "the model has no input or output '{0}'; in --io-type, name 'inputs', "
      "'outputs' or one of: {1}",
      request.name,
      llvm::join(llvm::map_range(ports, std::mem_fn(&NamedPort::name)), ", "));
}

Expected<IoTypeRequests> IoTypeRequests::match(ArrayRef<std::string> entries,
                                               func::FuncOp entry) {
  const Target &target = getTarget(entry);
  std::vector<IoTypeRequest> parsed;
  for (const std::string &text : entries) {
    Expected<IoTypeRequest> request = IoTypeRequest::parse(text);
    if (!request)
      return request.takeError();
    if (!target.isQuantized() && request->dtype != DType::F32)
      return makeError("cannot use the I/O type '{0}', since {1} quantizes "
                       "nothing; leave out --io-type",
                       text, target.name);
    parsed.push_back(std::move(*request));
  }
  // The most specific come last, and so win.
  std::ranges::stable_sort(parsed, {}, getReach);

  IoTypeRequests requests;
  requests.arguments.resize(entry.getNumArguments());
  requests.results.resize(entry.getNumResults());
  std::vector<NamedPort> ports = listPorts(entry, requests);
  for (const IoTypeRequest &request : parsed) {
    if (getReach(request) == Reach::Tensor) {
      if (Error error = applyToTensor(request, ports))
        return error;
      continue;
    }
    for (const NamedPort &port : ports)
      if (port.takesRequests() && !port.group.empty() &&
          (request.name.empty() || request.name == port.group))
        *port.request = request;
  }
  return requests;
}

} // namespace mlir::armedge
