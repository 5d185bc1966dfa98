#include "ImportFlags.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

std::vector<Flag> ImportFlags::insertInto(std::vector<Flag> flags,
                                          StringRef after) {
  flags.insert(std::next(std::ranges::find(flags, after, &Flag::name)),
               {{"--input-shape", "[NAME=]SHAPE", &given.inputShapes,
                 "Pin a dynamic input, as in 1x3x224x224; repeatable"},
                {"--input-value", "NAME=VALUE", &given.inputValues,
                 "Make an input a constant, as in sr=16000; repeatable"},
                {"--state", "INPUT=OUTPUT", &given.states,
                 "Feed an output back to an input, as state; repeatable"},
                {"--outputs", "NAME,...", &given.outputs,
                 "End the model at these outputs, nodes or layers"}});
  return flags;
}

ImportOptions ImportFlags::getOptions() const {
  ImportOptions options = given;
  options.outputs.clear();
  for (StringRef list : given.outputs) {
    SmallVector<StringRef> names;
    list.split(names, ',');
    for (StringRef name : names)
      options.outputs.push_back(name.trim().str());
  }
  return options;
}

} // namespace mlir::armedge
