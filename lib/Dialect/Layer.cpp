#include "armedge/Dialect/Layer.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

// A layer is stored with builtin attributes alone, so that any MLIR tool can
// carry it:
//   loc("conv2d"(fused<["aten.conv2d.default", "", "Net", "stem", "Conv2d"]>
//                ["net.py":12:0]))
// The strings are the target, then the path and type of each module. A path
// that was recorded otherwise is an array of the two.

bool isWithinModule(StringRef path, StringRef outer) {
  return path.consume_front(outer) && (path.empty() || path.starts_with("."));
}

Location Layer::toLocation(MLIRContext *context) const {
  Builder builder(context);
  SmallVector<Attribute> strings{builder.getStringAttr(target)};
  for (const ModuleFrame &module : modules) {
    Attribute path = builder.getStringAttr(module.path);
    if (!module.recordedPath.empty())
      path = builder.getStrArrayAttr({module.path, module.recordedPath});
    strings.append({path, builder.getStringAttr(module.type)});
  }
  Location source = file.empty() ? builder.getUnknownLoc()
                                 : FileLineColLoc::get(context, file, line, 0);
  return NameLoc::get(
      builder.getStringAttr(node),
      builder.getFusedLoc(source, builder.getArrayAttr(strings)));
}

static Layer withSourceOf(Location location) {
  Layer layer;
  if (auto source = location->findInstanceOf<FileLineColLoc>()) {
    layer.file = source.getFilename();
    layer.line = source.getLine();
  }
  return layer;
}

static Layer decode(NameLoc location) {
  Layer layer = withSourceOf(location);
  layer.node = location.getName();
  auto fused = dyn_cast<FusedLoc>(location.getChildLoc());
  auto strings =
      fused ? dyn_cast_or_null<ArrayAttr>(fused.getMetadata()) : nullptr;
  if (!strings || strings.size() % 2 != 1 ||
      !llvm::all_of(strings, llvm::IsaPred<StringAttr, ArrayAttr>))
    return layer;
  auto get = [](Attribute text) {
    auto string = dyn_cast<StringAttr>(text);
    return string ? string.getValue() : "";
  };
  layer.target = get(strings[0]);
  for (size_t index = 1; index < strings.size(); index += 2) {
    StringRef type = get(strings[index + 1]);
    auto paths = dyn_cast<ArrayAttr>(strings[index]);
    layer.modules.push_back(
        paths && paths.size() == 2
            ? ModuleFrame{get(paths[0]), type, get(paths[1])}
            : ModuleFrame{get(strings[index]), type});
  }
  return layer;
}

Layer Layer::of(Location location) {
  auto named = location->findInstanceOf<NameLoc>();
  return named ? decode(named) : withSourceOf(location);
}

std::vector<Layer> Layer::allOf(Location location) {
  std::vector<Layer> layers;
  location->walk([&](Location part) {
    auto named = dyn_cast<NameLoc>(part);
    if (!named)
      return WalkResult::advance();
    layers.push_back(decode(named));
    return WalkResult::skip();
  });
  return layers;
}

StringRef Layer::getName() const {
  return modules.empty() || modules.back().path.empty() ? node
                                                        : modules.back().path;
}

std::string Layer::describe() const {
  std::string text = getName().empty() ? "an unnamed layer"
                                       : "layer '" + getName().str() + "'";
  if (!file.empty())
    text += " (" + llvm::sys::path::filename(file).str() + ":" +
            std::to_string(line) + ")";
  return text;
}

std::string getOperatorName(Operation *op) {
  StringRef target = Layer::of(op->getLoc()).target;
  if (target.empty())
    return op->getName().getStringRef().str();
  bool hasOverload = target.count('.') > 1;
  return (hasOverload ? target.rsplit('.').first : target).str();
}

} // namespace mlir::armedge
