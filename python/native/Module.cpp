// A model in the armedge dialect.

#include "Bindings.h"

#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Driver/PrepareTraining.h"
#include "armedge/Import/LoadModel.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Quantization/Rules.h"
#include "armedge/Quantization/Training.h"
#include "armedge/Transforms/InputShapes.h"
#include "mlir/Parser/Parser.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/unique_ptr.h>

namespace mlir::armedge::python {

namespace {
class Module : public LoadedModel {
public:
  nb::bytes getBytecode() const {
    std::string bytes = writeBytecode(*module);
    return nb::bytes(bytes.data(), bytes.size());
  }

  /// None for TOSA, and for whatever else is past describing.
  nb::object describeEntry(bool withTensors) const {
    func::FuncOp entry = getEntryFunction(*module);
    if (!entry || entry.isExternal() || getStage(*module) > Stage::Quantized)
      return nb::none();
    return describe(*module, withTensors);
  }

  /// Gives the nodes of these names another name and operator.
  void renameNodes(
      const std::map<std::string, std::pair<std::string, std::string>> &names) {
    module->walk([&](Operation *op) {
      Layer layer = Layer::of(op->getLoc());
      auto found = names.find(layer.node.str());
      if (found == names.end())
        return;
      std::tie(layer.node, layer.target) = found->second;
      op->setLoc(layer.toLocation(context.get()));
    });
  }

  /// The encodings of the observers by their names, and a few samples.
  nb::tuple prepare(const CompileSpec &spec, bool asFirst, Messages &messages) {
    FailureOr<TrainingStart> start = [&] {
      nb::gil_scoped_release release;
      return prepareTraining(*this, spec, asFirst, messages);
    }();
    check(start);
    nb::dict encodings;
    for (const auto &[name, type] : start->types)
      encodings[toStr(name)] = describeEncoding(QuantParams::of(type));
    nb::list samples;
    for (const Sample &sample : start->samples) {
      nb::list inputs;
      for (const HostTensor &input : sample)
        inputs.append(copyToArray(input));
      samples.append(inputs);
    }
    return nb::make_tuple(encodings, samples);
  }

  std::unique_ptr<TrainingRanges> getTrainingRanges(Messages &messages) {
    ScopedDiagnosticHandler handler =
        collectDiagnostics(context.get(), messages);
    auto ranges = TrainingRanges::create(getEntryFunction(*module));
    check(ranges);
    return std::move(*ranges);
  }
};
} // namespace

static Module loadModule(const Path &path, const ImportOptions &options,
                         Messages &messages) {
  Module model{LoadedModel(path.native(), options)};
  check(model.load(messages));
  return model;
}

/// The name, dtype and shape of each, and whether samples hold it.
static nb::list describeOpenInputs(const Path &path,
                                   const ImportOptions &options) {
  nb::list inputs;
  for (const OpenInput &input : listOpenInputs(path.native(), options)) {
    std::vector<std::optional<int64_t>> shape;
    for (int64_t size : input.shape)
      shape.push_back(size < 0 ? std::nullopt : std::optional(size));
    inputs.append(nb::make_tuple(toStr(input.name),
                                 toStr(getDTypeName(input.dtype)), shape,
                                 input.isSampled));
  }
  return inputs;
}

static Module parseModule(const nb::bytes &bytecode, Messages &messages) {
  // The reader needs its blobs aligned, which a `bytes` does not promise.
  auto copy = llvm::MemoryBuffer::getMemBufferCopy(
      StringRef(bytecode.c_str(), bytecode.size()));
  Module model;
  MLIRContext *context = model.context.get();
  ScopedDiagnosticHandler handler = collectDiagnostics(context, messages);
  model.module = parseSourceString<ModuleOp>(copy->getBuffer(), context);
  check(success(bool(model.module)));
  return model;
}

/// The names that rules give to nodes, inputs and outputs.
static std::vector<std::string> listNamedNodes(const CompileSpec &spec,
                                               Messages &messages) {
  std::vector<std::string> names;
  for (const Rule &rule : unwrap(spec.readRules(), messages))
    if (rule.selector == Rule::Selector::Node ||
        rule.selector == Rule::Selector::Io)
      llvm::append_range(names, rule.names);
  return names;
}

void bindModule(nb::module_ &scope) {
  nb::class_<ImportOptions>(scope, "ImportOptions")
      .def(nb::init<>())
      .def_rw("input_shapes", &ImportOptions::inputShapes)
      .def_rw("samples", &ImportOptions::samples)
      .def_rw("input_values", &ImportOptions::inputValues)
      .def_rw("states", &ImportOptions::states)
      .def_rw("outputs", &ImportOptions::outputs)
      .def_prop_ro("moves_boundary", &ImportOptions::movesBoundary);
  scope.def("list_open_inputs", describeOpenInputs);

  nb::class_<LoadedModel> base(scope, "LoadedModel");
  nb::class_<Module>(scope, "Module", base)
      .def_static("load", loadModule, WithoutGil())
      .def_static("parse", parseModule)
      .def("bytecode", &Module::getBytecode)
      .def("describe", &Module::describeEntry)
      .def("rename_nodes", &Module::renameNodes)
      .def("prepare_training", &Module::prepare)
      .def("training_ranges", &Module::getTrainingRanges,
           nb::keep_alive<0, 1>());

  scope.def("list_named_nodes", listNamedNodes);
  scope.def("canonical_scheme",
            [](const std::string &text, Messages &messages) {
              return unwrap(Scheme::parse(text), messages).str();
            });
}

} // namespace mlir::armedge::python
