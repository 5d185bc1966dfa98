// Compiling, and running the result.

#include "Bindings.h"

#include "armedge/Driver/Board.h"
#include "armedge/Export/Emit.h"
#include "armedge/Export/Report.h"
#include "armedge/Export/Save.h"
#include "armedge/Measure/IndexChecker.h"
#include "armedge/Measure/Saturation.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Target.h"

#include <atomic>
#include <mutex>

namespace mlir::armedge::python {

namespace {
/// Samples that lie along the first axis of one tensor per input.
class StackedSamples : public Samples {
public:
  StackedSamples(Sample columns, size_t count)
      : columns(std::move(columns)), count(count) {}

  size_t size() const override { return count; }

  ArrayRef<int64_t> getShape(size_t index) const override {
    return columns[index].getShape().drop_front();
  }

  Expected<Sample> read(size_t index) const override {
    Sample sample;
    for (const HostTensor &column : columns)
      sample.push_back(HostTensor::borrow(
          column.getDType(), column.getShape().drop_front(),
          column.bytes().data() + index * (column.bytes().size() / count)));
    return sample;
  }

private:
  Sample columns;
  size_t count;
};

/// A loaded program, and the state that passes from one call to the next.
class Runner {
public:
  Runner(const CompiledModel &model, Messages &messages)
      : model(model), program(unwrap(model.loadProgram(), messages)),
        state(program->getInitialState()), hasState(!state.empty()),
        indexChecker(model) {}

  nb::list getInputs() const {
    nb::list inputs;
    for (const InputSignature &input : program->getInputs())
      inputs.append(nb::make_tuple(
          toStr(input.name), toStr(getDTypeName(input.dtype)),
          std::vector<int64_t>(input.shape.begin(), input.shape.end())));
    return inputs;
  }

  /// The outputs of each of `count` samples.
  nb::list run(const std::vector<InputArray> &columns, size_t count,
               bool useBinary, Messages &messages) {
    StackedSamples samples(llvm::map_to_vector<2>(columns, borrowArray), count);
    std::vector<Sample> rows;
    {
      nb::gil_scoped_release release;
      check(messages.check(
          runAll(useBinary ? getBinary(messages) : *program, samples, rows)));
      // A loop over samples would pay for the float graph each time.
      if (!sawSaturation &&
          warnOfSaturation(model, program.get(), samples, messages))
        sawSaturation = true;
    }
    nb::list result;
    for (const Sample &row : rows) {
      nb::list outputs;
      for (const HostTensor &output : row)
        outputs.append(copyToArray(output));
      result.append(outputs);
    }
    return result;
  }

  void reset() {
    std::scoped_lock lock(stateMutex);
    state = program->getInitialState();
    indexChecker.reset();
  }

private:
  const Program &getBinary(Messages &messages) {
    std::scoped_lock lock(binaryMutex);
    if (Error error = binary
                          ? Error::success()
                          : model.loadProgram(Engine::Binary).moveInto(binary))
      check(
          messages.check(makeError("cannot run the model with binary=True: {0}",
                                   toString(std::move(error)))));
    return *binary;
  }

  Error runAll(const Program &engine, const Samples &samples,
               std::vector<Sample> &rows) {
    std::unique_lock lock(stateMutex);
    if (Error error = indexChecker.check(samples))
      return error;
    auto indices = llvm::to_vector(llvm::seq(samples.size()));
    if (!hasState) {
      lock.unlock();
      return engine.runAll(samples, indices, [&](Sample outputs) {
        rows.push_back(std::move(outputs));
        return Error::success();
      });
    }

    for (size_t index : indices) {
      // The next state may be an input itself, and outlives the caller's array.
      Sample inputs = llvm::cantFail(samples.read(index));
      for (HostTensor &input : inputs)
        input = input.clone();
      if (Error error =
              engine.run(inputs, &state).moveInto(rows.emplace_back()))
        return error;
    }
    return Error::success();
  }

  CompiledModel model;
  std::atomic<bool> sawSaturation = false;
  std::unique_ptr<Program> program;
  /// Loaded at its first use. It shares the state with `program`.
  std::unique_ptr<Program> binary;
  std::mutex binaryMutex, stateMutex;
  Sample state;
  bool hasState;
  IndexChecker indexChecker;
};
} // namespace

static CompiledModel compileModel(LoadedModel &model, const CompileSpec &spec,
                                  CompileOptions options,
                                  const EmitOptions &emit, Messages &messages) {
  check(messages.check(emit.check(spec.target)));
  options.formats = emit.formats;
  FailureOr<CompiledModel> result = compile(model, spec, options, messages);
  check(result);
  check(emitFormats(*result, emit, messages));
  return std::move(*result);
}

static void saveRules(const Path &path, const std::string &rules,
                      Messages &messages) {
  check(messages.check(saveSealed(path.native(), "rules", "the rules",
                                  [&](raw_ostream &out, StringRef seal) {
                                    out << rules;
                                    if (!seal.empty())
                                      out << "# " << seal << "\n";
                                  })));
}

static void bindOptions(nb::module_ &scope) {
  nb::class_<CompileOptions>(scope, "Options")
      .def(nb::init<>())
      .def("search_vela_in",
           [](CompileOptions &self, const Path &folder) {
             self.vela.searchFolders.push_back(folder);
           })
      .def("set_vela_timeout",
           [](CompileOptions &self, unsigned seconds) {
             self.vela.timeout = std::chrono::seconds(seconds);
           })
      .def_rw("vela_config", &CompileOptions::velaConfig)
      .def_rw("vela_flags", &CompileOptions::velaFlags)
      .def_rw("profile", &CompileOptions::profileLayers)
      .def_rw("min_sqnr", &CompileOptions::minSqnrDb)
      .def_rw("sram_budget", &CompileOptions::sramBudget)
      .def_rw("flash_budget", &CompileOptions::flashBudget);
  nb::class_<EmitOptions>(scope, "Emit")
      .def(nb::init<>())
      .def_rw("formats", &EmitOptions::formats)
      .def_rw("c_name", &EmitOptions::cName);
  scope.def("parse_byte_size", [](const std::string &text, Messages &messages) {
    return unwrap(parseByteSize(text), messages);
  });
}

template <auto Member>
static void setChoice(CompileSpec &spec, const std::string &text,
                      Messages &messages) {
  check(messages.check(parseChoice(text, spec.*Member)));
}

static void bindSpec(nb::module_ &scope) {
  nb::class_<CompileSpec>(scope, "Spec")
      .def(nb::init<>())
      .def_rw("target", &CompileSpec::target)
      .def_rw("system_config", &CompileSpec::systemConfig)
      .def_rw("memory_mode", &CompileSpec::memoryMode)
      .def_rw("calibration", &CompileSpec::calibration)
      .def("set_optimize", setChoice<&CompileSpec::goal>)
      .def_rw("observer", &CompileSpec::observer)
      .def_rw("quant_config", &CompileSpec::quantConfig)
      .def_rw("quant_rules", &CompileSpec::quantRules)
      .def("set_quant_report", setChoice<&CompileSpec::quantReport>)
      .def_rw("input_shapes", &CompileSpec::inputShapes)
      .def("set_io_layout", setChoice<&CompileSpec::ioLayout>)
      .def_rw("io_types", &CompileSpec::ioTypes)
      .def_rw("input_means", &CompileSpec::inputMeans)
      .def_rw("input_stds", &CompileSpec::inputStds)
      .def_rw("require_npu", &CompileSpec::requireNpu)
      .def_rw("runtime_weights", &CompileSpec::runtimeWeights);
}

void bindDriver(nb::module_ &scope) {
  bindSpec(scope);
  bindOptions(scope);
  scope.def("compile", compileModel, WithoutGil());
  scope.def("join_sample_paths", [](const std::vector<std::string> &paths) {
    return Samples::joinPaths(paths);
  });
  scope.def("board_target", [](const std::string &name, Messages &messages) {
    return unwrap(Board::find(name), messages).target;
  });
  scope.def("apply_board",
            [](const std::string &name, CompileSpec &spec,
               CompileOptions &options, EmitOptions &emit, Messages &messages) {
              check(messages.check(unwrap(Board::find(name), messages)
                                       .applyTo(spec, options, emit.formats)));
            });
  scope.def("save_rules", saveRules);
  scope.def("canonical_target",
            [](const std::string &name, Messages &messages) {
              Expected<const Target &> target = findTarget(name);
              check(messages.check(target.takeError()));
              return target->name.str();
            });

  nb::class_<CompiledModel>(scope, "CompiledModel")
      .def_static(
          "load",
          [](const Path &folder, Messages &messages) {
            return unwrap(CompiledModel::load(folder.native()), messages);
          },
          WithoutGil())
      .def(
          "save",
          [](const CompiledModel &self, const Path &folder,
             Messages &messages) {
            check(messages.check(saveModel(self, folder.native(), messages)));
          },
          WithoutGil())
      .def_prop_ro("manifest",
                   [](const CompiledModel &self) {
                     return toStr(formatManifestFile(self.manifest));
                   })
      .def_prop_ro("report_element",
                   [](const CompiledModel &self) {
                     return toStr(renderReport(self.manifest));
                   })
      .def("save_report",
           [](const CompiledModel &self, const Path &path, Messages &messages) {
             check(messages.check(saveReportPage(
                 self.manifest, path.stem().native(), path.native())));
           })
      .def_prop_ro("summary", [](const CompiledModel &self) {
        return toStr(self.manifest.summarize());
      });

  nb::class_<Runner>(scope, "Runner")
      .def(nb::init<const CompiledModel &, Messages &>(),
           nb::keep_alive<1, 2>())
      .def_prop_ro("inputs", &Runner::getInputs)
      .def("run", &Runner::run)
      .def("reset", &Runner::reset, WithoutGil());
}

} // namespace mlir::armedge::python
