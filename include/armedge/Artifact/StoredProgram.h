// A program of an output folder. The evaluator runs its entry function, and
// hands each call of a region to that region's runner.

#ifndef ARMEDGE_ARTIFACT_STOREDPROGRAM_H
#define ARMEDGE_ARTIFACT_STOREDPROGRAM_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Artifact/RegionRunner.h"

namespace mlir::armedge {

class StoredProgram : public Program {
public:
  using Tensors = RegionRunner::Tensors;

  struct Region {
    func::FuncOp declaration;
    /// The one call, or null.
    func::CallOp call;
    func::FuncOp graph;
    OwningOpRef<ModuleOp> module;
    std::unique_ptr<RegionRunner> runner;
  };

  /// The program in the file `name` of `model`. Only the compiled program has
  /// regions.
  static Expected<std::unique_ptr<StoredProgram>>
  load(const CompiledModel &model, const std::string &name,
       Engine engine = Engine::Tosa);

  ArrayRef<InputSignature> getInputs() const override { return inputs; }
  size_t getNumOutputs() const override { return boundary.getOutputs().size(); }
  std::vector<MaskBounds> getOutputMasks() const override;
  const Sample &getInitialState() const override {
    return boundary.initialState;
  }
  Expected<Sample> run(ArrayRef<HostTensor> values,
                       Sample *state) const override;

  struct RegionCall {
    size_t region;
    Tensors inputs, outputs;
    /// Where the model's own integers overflow, if they do.
    std::string overflow;
  };

  /// Takes and returns tensors as the device holds them, with the state last.
  /// Appends each call that succeeds to `calls`. The engine must be TOSA.
  Expected<Tensors> trace(ArrayRef<HostTensor> codes,
                          std::vector<RegionCall> &calls);

  func::FuncOp getEntry() const;
  const Boundary &getBoundary() const { return boundary; }
  ArrayRef<Region> getRegions() const { return regions; }

private:
  explicit StoredProgram(FileMap files);

  Expected<StringRef> getFile(const std::string &name) const;
  Error parse(const std::string &name);
  Error loadGraph(Region &region, const std::string &name);
  Error loadRegions(const Manifest &manifest, Engine engine);
  void recordCall(size_t region, ArrayRef<HostTensor> operands,
                  const Tensors &results) const;
  Expected<Tensors> runRegion(func::CallOp call,
                              ArrayRef<HostTensor> operands) const;

  /// Stored tensors point into these.
  FileMap files;
  std::unique_ptr<MLIRContext> context;
  OwningOpRef<ModuleOp> module;
  Boundary boundary;
  std::vector<InputSignature> inputs;
  std::vector<Region> regions;
  llvm::StringMap<size_t> regionNumbers;
  std::unique_ptr<Evaluator> evaluator;
  std::vector<RegionCall> *tracedCalls = nullptr;
};

/// Erases the body, but for the layers that its ops stem from, which a TOSA
/// file cannot hold.
void reduceToDeclaration(func::FuncOp region);

/// Returns the bytecode `program` for a new TOSA file of one region, whose op
/// `i` stems from op `sources[i]` of the old one.
Expected<std::string> replaceOrigins(StringRef program, size_t region,
                                     ArrayRef<size_t> sources);

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_STOREDPROGRAM_H
