#include "Graph/ModulePaths.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// What `path` adds to `parent`. Empty unless it lies below that.
static StringRef getPathBelow(StringRef path, StringRef parent) {
  if (parent.empty())
    return path;
  return isWithinModule(path, parent) ? path.substr(parent.size() + 1) : "";
}

namespace {
class ModulePathQualifier {
public:
  explicit ModulePathQualifier(func::FuncOp function)
      : context(function.getContext()) {
    function.walk([&](ParameterOp stored) {
      for (StringRef path = stored.getName(); path.contains('.');)
        owners.insert(path = path.rsplit('.').first);
    });
    function.walk([&](Operation *op) {
      StringRef parent;
      for (const ModuleFrame &frame : Layer::of(op->getLoc()).modules) {
        if (StringRef attribute = getPathBelow(frame.path, parent);
            !attribute.empty())
          attributes.try_emplace(frame.path, attribute);
        parent = frame.path;
      }
    });
  }

  Location qualify(Location location) const {
    Layer layer = Layer::of(location);
    bool changed = false;
    for (size_t index = 1; index < layer.modules.size(); ++index) {
      ModuleFrame &frame = layer.modules[index];
      std::string path = choosePath(frame.path, layer.modules[index - 1]);
      if (path == frame.path)
        continue;
      frame.recordedPath =
          std::exchange(frame.path, StringAttr::get(context, path));
      changed = true;
    }
    return changed ? layer.toLocation(context) : location;
  }

private:
  std::string choosePath(StringRef recorded, const ModuleFrame &parent) const {
    if (recorded.empty() || parent.path.empty())
      return recorded.str();
    StringRef attribute = getPathBelow(recorded, parent.getRecordedPath());
    bool isBelow = !attribute.empty();
    if (!isBelow)
      attribute = attributes.lookup(recorded);
    // A strict export spells out the way through a bound method.
    attribute.consume_front("forward.__self__.");
    std::string path =
        (parent.path + "." + (attribute.empty() ? recorded : attribute)).str();
    // Weights prove a path, as that of a module which the caller was handed.
    bool isProven = owners.contains(recorded) && !owners.contains(path);
    return isProven && !isBelow ? recorded.str() : path;
  }

  MLIRContext *context;
  /// The modules that have stored tensors, at any depth.
  llvm::StringSet<> owners;
  /// By a path that was recorded below its caller's, what it adds to that.
  llvm::StringMap<StringRef> attributes;
};
} // namespace

void qualifyModulePaths(func::FuncOp function) {
  ModulePathQualifier qualifier(function);
  function.walk(
      [&](Operation *op) { op->setLoc(qualifier.qualify(op->getLoc())); });
}

} // namespace mlir::armedge
