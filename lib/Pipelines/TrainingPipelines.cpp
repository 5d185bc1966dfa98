#include "armedge/Pipelines/TrainingPipelines.h"
#include "Stages.h"

namespace mlir::armedge {

static PassList::iterator findPass(PassList &passes, StringRef name) {
  return std::ranges::find(passes, name, &PassCall::getName);
}

Expected<TrainingPipelines> TrainingPipelines::build(const CompileSpec &spec) {
  PassList trained = getStagePasses(Stage::Annotated, spec, Stage::Annotated);
  auto folding = findPass(trained, "armedge-fold-batch-norm");
  PassList compiled = getStagePasses(Stage::Prepared, spec);
  llvm::append_range(compiled, getStagePasses(Stage::Annotated, spec));
  auto take = [&](StringRef name) {
    auto found = findPass(compiled, name);
    return found == compiled.end() ? PassList() : PassList{*found};
  };

  PassList prepare = getPreparePasses(spec, /*forTraining=*/true);
  prepare.emplace_back("armedge-fold-sliced-concats");
  PassList merge(findPass(prepare, "armedge-merge-pointwise"), prepare.end());
  prepare.erase(prepare.end() - merge.size(), prepare.end());
  PassList prepareAsFirst = prepare;
  for (StringRef name :
       {"armedge-merge-magnitudes", "armedge-merge-softmax",
        "armedge-truncate-casts", "armedge-tabulate-positions"})
    llvm::erase_if(prepareAsFirst, [&](const PassCall &pass) {
      return pass.getName() == name;
    });
  PassList calibrate(std::next(folding), trained.end());
  for (Stage stage : {Stage::Calibrated, Stage::Quantized})
    llvm::append_range(calibrate, getStagePasses(stage, spec));
  calibrate.erase(findPass(calibrate, "armedge-convert"), calibrate.end());

  TrainingPipelines pipelines;
  std::pair<std::string &, PassList> all[] = {
      {pipelines.prepare, prepare},
      {pipelines.prepareAsFirst, prepareAsFirst},
      {pipelines.merge, merge},
      {pipelines.annotate,
       {"armedge-annotate", "armedge-share-qspecs", "armedge-infer-roles"}},
      {pipelines.pin, PassList(trained.begin(), folding)},
      {pipelines.foldNorms, {*folding}},
      {pipelines.absorb, take("armedge-absorb-normalization")},
      {pipelines.equalize, take("armedge-equalize")},
      {pipelines.calibrate, calibrate}};
  for (auto &[text, passes] : all) {
    if (Error error = printPasses(spec, passes).moveInto(text))
      return error;
    text = llvm::formatv("builtin.module({0})", text);
  }
  return pipelines;
}

} // namespace mlir::armedge
