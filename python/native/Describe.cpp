// Turns IR into plain Python data, with no knowledge of what the ops compute.

#include "Bindings.h"

#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Roles.h"
#include "armedge/Quantization/Sparsity.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge::python {

template <typename Range, typename Function>
static nb::list mapToList(Range &&range, Function &&function) {
  nb::list list;
  for (auto &&element : range)
    list.append(function(element));
  return list;
}

template <typename T>
static nb::object toList(ArrayRef<T> elements) {
  return mapToList(elements, [](T element) { return element; });
}

nb::tuple describeEncoding(const QuantParams &params) {
  return nb::make_tuple(toList<double>(params.scales),
                        toList<int64_t>(params.zeroPoints), params.minCode,
                        params.maxCode);
}

/// None for tensors.
static nb::object describeAttribute(Attribute attribute) {
  return TypeSwitch<Attribute, nb::object>(attribute)
      .Case([](UnitAttr) { return nb::bool_(true); })
      .Case([](BoolAttr flag) { return nb::bool_(flag.getValue()); })
      .Case([](IntegerAttr integer) {
        return nb::int_(integer.getValue().getSExtValue());
      })
      .Case([](FloatAttr real) { return nb::float_(real.getValueAsDouble()); })
      .Case([](StringAttr text) { return toStr(text); })
      .Case<DenseI32ArrayAttr, DenseI64ArrayAttr, DenseF64ArrayAttr>(
          [](auto array) { return toList(array.asArrayRef()); })
      .Case([](TypeAttr type) {
        return describeEncoding(QuantParams::of(type.getValue()));
      })
      .Default([](Attribute) { return nb::none(); });
}

static nb::dict describeAttributes(Operation *op) {
  nb::dict attributes;
  for (NamedAttribute attribute : op->getAttrDictionary())
    attributes[toStr(attribute.getName())] =
        describeAttribute(attribute.getValue());
  // An enum is stored as a bare integer.
  TypeSwitch<Operation *>(op)
      .Case<AdaptivePoolOp, AssertOp, BinaryOp, ParameterOp, PoolOp, ReduceOp,
            SymSizeOp, UnaryOp>([&](auto typed) {
        attributes["kind"] = toStr(stringifyEnum(typed.getKind()));
      })
      .Case<PadOp, ResizeOp>([&](auto typed) {
        attributes["mode"] = toStr(stringifyEnum(typed.getMode()));
      });
  return attributes;
}

static nb::tuple describeLayer(const Layer &layer) {
  return nb::make_tuple(
      toStr(layer.node), toStr(layer.target),
      mapToList(layer.modules, [](auto frame) { return toStr(frame.path); }),
      mapToList(layer.modules, [](auto frame) { return toStr(frame.type); }),
      toStr(layer.modules.empty() ? ""
                                  : layer.modules.back().getRecordedPath()));
}

namespace {
class Describer {
public:
  Describer(func::FuncOp entry, bool withTensors)
      : constants(findConstantOps(entry)), withTensors(withTensors) {}

  nb::dict describeBlock(Block &block) {
    nb::dict data;
    data["arguments"] = describeValues(block.getArguments());
    data["ops"] = mapToList(block.without_terminator(),
                            [&](Operation &op) { return describeOp(&op); });
    data["results"] = describeValues(block.getTerminator()->getOperands());
    return data;
  }

private:
  /// Answers what training would otherwise have to find out from the graph.
  void addRoles(Operation *op, nb::handle attributes) const {
    auto isConstant = [&](Value value) {
      return constants.contains(value.getDefiningOp());
    };
    if (auto observer = dyn_cast<ObserveOp>(op)) {
      attributes["is_exit"] = isExit(observer);
      attributes["is_returned"] = isReturned(observer);
      attributes["masked_row_peak"] = getMaskedRowPeak(observer);
      attributes["is_constant"] = isConstant(observer);
      attributes["is_weight"] =
          isConstant(observer) &&
          llvm::any_of(op->getUses(), [](OpOperand &use) {
            return bool(WeightedOpInterface::ofWeight(use));
          });
      if (std::optional<SparsePattern> pattern = SparsePattern::of(op))
        attributes["sparse_pattern"] =
            nb::make_tuple(pattern->channels, pattern->stride);
    } else if (auto norm = dyn_cast<BatchNormOp>(op)) {
      Operation *before = norm.getInput().getDefiningOp();
      attributes["folds_into_weight"] =
          before && getFusedUser(before) == op &&
          llvm::all_of(op->getOperands().drop_front(), isConstant) &&
          llvm::all_of(before->getOperands().drop_front(), isConstant);
    }
  }

  nb::dict describeOp(Operation *op) {
    nb::dict data;
    data["name"] = toStr(op->getName().stripDialect());
    data["operands"] = describeValues(op->getOperands());
    data["results"] = describeValues(op->getResults());
    data["attributes"] = describeAttributes(op);
    addRoles(op, data["attributes"]);
    if (auto parameter = dyn_cast<ParameterOp>(op); parameter && withTensors)
      data["attributes"]["value"] = copyToArray(getStoredValues(parameter));
    data["regions"] = mapToList(op->getRegions(), [&](Region &region) {
      return describeBlock(region.front());
    });
    data["layer"] = describeLayer(Layer::of(op->getLoc()));
    return data;
  }

  nb::list describeValues(ValueRange values) {
    return mapToList(values, [&](Value value) {
      nb::object shape = nb::none();
      if (isa<RankedTensorType>(value.getType()))
        shape = mapToList(getShape(value), [](int64_t size) {
          return size < 0 ? std::nullopt : std::optional(size);
        });
      return nb::make_tuple(
          numbers.try_emplace(value, numbers.size()).first->second,
          toStr(getDTypeName(getRealDType(value.getType()))), shape);
    });
  }

  DenseSet<Operation *> constants;
  bool withTensors;
  DenseMap<Value, size_t> numbers;
};
} // namespace

nb::dict describe(ModuleOp module, bool withTensors) {
  func::FuncOp entry = getEntryFunction(module);
  nb::list inputs, state;
  Signature signature(entry);
  for (BlockArgument input : signature.getInputs())
    inputs.append(toStr(signature.getName(input)));
  for (BlockArgument old : signature.getOldState())
    state.append(nb::make_tuple(
        toStr(signature.getName(old)),
        copyToArray(loadTensor(signature.getInitialValue(old)))));
  nb::dict normalizations;
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    if (auto absorbed = InputNormalization::of(entry, index))
      normalizations[nb::int_(index)] =
          nb::make_tuple(absorbed->axis, absorbed->means, absorbed->gains);
  nb::dict data;
  data["normalizations"] = normalizations;
  data["inputs"] = inputs;
  data["state"] = state;
  data["quantized"] = getStage(module) > Stage::Annotated;
  data["body"] = Describer(entry, withTensors).describeBlock(entry.front());
  return data;
}

} // namespace mlir::armedge::python
