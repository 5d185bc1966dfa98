#include "armedge/Execution/Context.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Parser/Parser.h"

namespace mlir::armedge {

static DialectResourceBlobManager &getBlobManager(MLIRContext &context) {
  return DenseResourceElementsHandle::getManagerInterface(&context)
      .getBlobManager();
}

/// Returns a second owner of the data of `blob`, which belongs to `context`.
static AsmResourceBlob share(AsmResourceBlob &blob,
                             const std::shared_ptr<MLIRContext> &context) {
  auto owner = std::make_shared<AsmResourceBlob>(std::move(blob));
  auto makeView = [&](const auto &...kept) {
    return AsmResourceBlob(
        owner->getData(), owner->getDataAlignment(),
        [kept...](void *, size_t, size_t) {}, /*dataIsMutable=*/false);
  };
  blob = makeView(owner);
  return makeView(owner, context);
}

std::string writeBytecode(ModuleOp module, bool withWeights) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  BytecodeWriterConfig config;
  config.setElideResourceDataFlag(!withWeights);
  // Only a request for an older version can fail.
  std::ignore = writeBytecodeToFile(module, stream, config);
  return bytes;
}

OwnedModule OwnedModule::clone() const {
  // Bytecode is MLIR's only way from one context to another.
  std::string bytes = writeBytecode(*module, /*withWeights=*/false);
  OwnedModule copy;
  copy.context->appendDialectRegistry(context->getDialectRegistry());
  copy.module = parseSourceString<ModuleOp>(
      bytes, ParserConfig(copy.context.get(), /*verifyAfterParse=*/false));

  // A resource that the module does not name may still hold the data of a view.
  DialectResourceBlobManager &from = getBlobManager(*context);
  DialectResourceBlobManager &to = getBlobManager(*copy.context);
  std::vector<StringRef> names;
  from.getBlobMap(
      [&](const auto &entries) { llvm::append_range(names, entries.keys()); });
  for (StringRef name : names)
    if (AsmResourceBlob *blob = from.lookup(name)->getBlob())
      (to.lookup(name) ? *to.lookup(name) : to.insert(name))
          .setBlob(share(*blob, context));
  return copy;
}

/// Where the data of each resource that `module` uses begins, in order.
static std::vector<const char *> findDataInUse(ModuleOp module) {
  std::vector<const char *> starts;
  AttrTypeWalker walker;
  walker.addWalk([&](DenseResourceElementsAttr resource) {
    starts.push_back(resource.getData().data());
  });
  module.walk([&](Operation *op) { walker.walk(op->getAttrDictionary()); });
  std::ranges::sort(starts);
  return starts;
}

void OwnedModule::releaseUnusedWeights() {
  DialectResourceBlobManager &manager = getBlobManager(*context);
  std::vector<StringRef> unused;
  manager.getBlobMap([&](const auto &entries) {
    if (std::exchange(knownResources, entries.size()) == entries.size())
      return;
    std::vector<const char *> starts = findDataInUse(*module);
    for (const auto &entry : entries) {
      const AsmResourceBlob *blob = entry.second.getBlob();
      if (!blob || blob->getData().empty())
        continue;
      // Addresses tell, not names, since one resource may be a view of another.
      auto first = std::ranges::lower_bound(starts, blob->getData().begin());
      if (first == starts.end() || *first >= blob->getData().end())
        unused.push_back(entry.first());
    }
  });
  for (StringRef name : unused)
    manager.update(name, AsmResourceBlob());
}

} // namespace mlir::armedge
