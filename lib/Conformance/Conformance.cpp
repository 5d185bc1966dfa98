// Compiles each case as any model is, and asks its stream which settings it
// has.

#include "armedge/Conformance/Conformance.h"

#include "CaseModel.h"
#include "Cases.h"
#include "Writer.h"
#include "armedge/Artifact/RegionRunner.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Support/DeferredInterrupts.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Progress.h"
#include "armedge/Support/Target.h"
#include "armedge/Target/Container.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"

namespace mlir::armedge {

static constexpr StringLiteral kSealKind = "conformance",
                               kWhat = "the conformance program";

static FailureOr<CompiledModel> compileCase(const ConformanceCase &recipe,
                                            const CompileSpec &machine,
                                            CompileOptions options,
                                            Messages &messages) {
  SmallString<128> samples;
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("armedge", "npz", samples))
    return messages.check(makeError(
        "cannot make a temporary file: {0}; check $TMPDIR", error.message()));
  llvm::FileRemover remover(samples);
  LoadedModel model;
  if (failed(buildCaseModel(recipe.graph, model, samples, messages)))
    return failure();

  CompileSpec spec{.target = machine.target,
                   .systemConfig = machine.systemConfig,
                   .memoryMode = machine.memoryMode,
                   .calibration = std::string(samples),
                   .scheme = recipe.scheme.str(),
                   .requireNpu = true,
                   .runtimeWeights = recipe.runtimeWeights};
  for (auto [value, list] : {std::pair{recipe.quantRule, &spec.quantRules},
                             {recipe.ioType, &spec.ioTypes},
                             {recipe.velaFlag, &options.velaFlags}})
    if (!value.empty())
      list->push_back(value.str());
  options.sramBudget = options.flashBudget = 0;
  return compile(model, spec, options, messages);
}

static Error simulate(const CompiledModel &model, CaseRun &run) {
  const NpuRegion &region = model.manifest.regions.front();
  NpuProgram &program = run.program;
  if (Error error = readContainer(*model.getFiles().at(region.binaryFile))
                        .moveInto(program))
    return error;
  if (!StringRef(program.commands).starts_with("COP1"))
    return makeError("the program is for Arm's core driver, which takes only "
                     "streams in the format COP1; leave out Vela's "
                     "--cop-format");
  program.fastScratchSize = region.fastScratchBytes;
  run.memoryMode = model.manifest.memoryMode;
  if (Error error = npu::findSettings(program.commands).moveInto(run.used))
    return error;

  Expected<DeviceInference> inference = model.recordInference();
  if (!inference)
    return inference.takeError();
  SmallVector<StringRef> inputs = viewAsBytes(inference->inputs);
  run.inputs = {inputs.begin(), inputs.end()};
  std::unique_ptr<npu::Simulator> simulator;
  if (Error error =
          npu::Simulator::create(program.getJob()).moveInto(simulator))
    return error;
  return simulator->run(inputs).moveInto(run.answers);
}

/// A warning that every case gets is about the user's flags. Any other is about
/// a graph that is not theirs.
static void passOnCommonWarnings(ArrayRef<Messages> said, Messages &messages) {
  for (const Message &message : said.front().getAll())
    if (message.severity == DiagnosticSeverity::Warning &&
        llvm::all_of(said, [&](const Messages &ofCase) {
          return llvm::is_contained(
              llvm::map_range(ofCase.getAll(), std::mem_fn(&Message::text)),
              message.text);
        }))
      messages.add(message);
}

static FailureOr<std::vector<CaseRun>> runCases(const Target &target,
                                                const CompileSpec &spec,
                                                const CompileOptions &options,
                                                Messages &messages) {
  using Npus = ConformanceCase::Npus;
  Npus own = target.family == TargetFamily::U85 ? Npus::U85 : Npus::U55AndU65;
  auto cases = llvm::filter_to_vector<0>(
      getConformanceCases(), [&](const ConformanceCase &recipe) {
        return recipe.npus == Npus::All || recipe.npus == own;
      });
  std::vector<CaseRun> runs(cases.size());
  std::vector<Messages> said(cases.size());
  std::atomic<bool> hasFailed = false;
  Progress progress("Compiling the cases", cases.size());
  // Ctrl-C must not leave the files of samples.
  DeferredInterrupts deferred;
  // A compile waits for work in LLVM's own pool, so it cannot run there.
  llvm::DefaultThreadPool pool(llvm::parallel::strategy);
  for (size_t index : llvm::seq(cases.size()))
    pool.async([&, index] {
      if (hasFailed || DeferredInterrupts::isPending())
        return;
      runs[index].name = cases[index].name;
      FailureOr<CompiledModel> model =
          compileCase(cases[index], spec, options, said[index]);
      if (failed(model) ||
          failed(said[index].check(simulate(*model, runs[index]))))
        hasFailed = true;
      progress.advance();
    });
  pool.wait();

  if (DeferredInterrupts::isPending())
    return messages.check(makeError("interrupted"));
  for (auto [index, ofCase] : llvm::enumerate(said))
    for (Message message : ofCase.getAll())
      if (message.severity == DiagnosticSeverity::Error) {
        // A wrong flag stops the very first.
        if (index > 0)
          message.text += "\n  note: in the case " + cases[index].name.str();
        messages.add(std::move(message));
        return failure();
      }
  passOnCommonWarnings(said, messages);
  return runs;
}

/// Gives each setting to the stream in which least else can fail or hide it:
/// that with the fewest unconfirmed settings, and then the shortest. Streams
/// that get no setting go, and those of the unconfirmed come first.
static void assignSettings(std::vector<CaseRun> &runs) {
  auto getRisk = [](const CaseRun &run) {
    return std::pair(llvm::count_if(run.used.settings,
                                    std::mem_fn(&npu::Setting::isUnconfirmed)),
                     run.used.operations);
  };
  std::map<npu::Setting, CaseRun *> plainest;
  for (CaseRun &run : runs)
    for (const npu::Setting &setting : run.used.settings)
      if (CaseRun *&best = plainest[setting];
          !best || getRisk(run) < getRisk(*best))
        best = &run;
  for (auto &[setting, run] : plainest)
    run->reported.insert(setting);
  llvm::erase_if(runs, [](const CaseRun &run) { return run.reported.empty(); });
  std::ranges::stable_partition(runs, [](const CaseRun &run) {
    return run.reported.begin()->isUnconfirmed;
  });
}

static std::string summarize(ArrayRef<CaseRun> runs, StringRef path,
                             const ConformanceSource &source) {
  size_t settings = 0, unconfirmed = 0;
  for (const CaseRun &run : runs) {
    settings += run.reported.size();
    unconfirmed +=
        llvm::count_if(run.reported, std::mem_fn(&npu::Setting::isUnconfirmed));
  }
  std::string text = llvm::formatv(
      "Program    {0}; call conformance_run() after ethosu_init()\n"
      "Settings   {1} in {2} streams, {3} of them unconfirmed\n"
      "Constants  {4} of streams, and {5} of inputs and answers\n"
      "Arena      {6}",
      path, settings, runs.size(), unconfirmed,
      formatByteSize(source.streamBytes), formatByteSize(source.vectorBytes),
      formatByteSize(source.arenaBytes));
  if (source.fastBytes > 0)
    text += ", and " + formatByteSize(source.fastBytes) + " of fast scratch";
  return text + "\n";
}

static Error saveSource(StringRef folder, StringRef path, StringRef text) {
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return makeError("cannot make the folder '{0}': {1}", folder,
                     error.message());
  return saveSealed(path, kSealKind, kWhat,
                    [&](raw_ostream &out, StringRef seal) {
                      out << text;
                      if (!seal.empty())
                        out << "/* " << seal << " */\n";
                    });
}

FailureOr<std::string> saveConformanceProgram(StringRef folder,
                                              const CompileSpec &spec,
                                              const CompileOptions &options,
                                              Messages &messages) {
  namespace fs = llvm::sys::fs;
  Expected<const Target &> target = findTarget(spec.target);
  if (!target)
    return messages.check(target.takeError());
  if (!target->isEthosU())
    return messages.check(makeError(
        "{0} has no NPU to check; choose an Ethos-U target", target->name));
  if (fs::exists(folder) && !fs::is_directory(folder))
    return messages.check(
        makeError("'{0}' is not a folder; give -o one, or a new name", folder));
  SmallString<128> path(folder);
  llvm::sys::path::append(path, "conformance.c");
  // The cases take a while, so this is known before them.
  if (failed(messages.check(checkReplaceable(path, kWhat, [](StringRef bytes) {
        return hasIntactSeal(bytes, kSealKind);
      }))))
    return failure();

  FailureOr<std::vector<CaseRun>> runs =
      runCases(*target, spec, options, messages);
  if (failed(runs))
    return failure();
  assignSettings(*runs);
  ConformanceSource source = writeConformanceSource(*runs, target->name);
  if (failed(messages.check(saveSource(folder, path, source.text))))
    return failure();
  return summarize(*runs, path, source);
}

} // namespace mlir::armedge
