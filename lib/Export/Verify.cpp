#include "armedge/Export/Verify.h"
#include "Formats.h"
#include "armedge/Artifact/CheckBinary.h"
#include "armedge/Artifact/RegionRunner.h"
#include "armedge/Artifact/SeededInputs.h"
#include "armedge/Export/FileProgram.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

static std::string reportUnverified(StringRef path, StringRef reason,
                                    Messages &messages) {
  messages.warn(llvm::formatv("'{0}' is not verified: {1}", path, reason));
  return "not verified";
}

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

/// Only a run decodes the weights. A wide integer may be an index, or overflow
/// by the model's own fault, so it is 0. If that fails it may be a divisor, so
/// a second run has no zeros.
static Error checkStream(const NpuStream &stream) {
  Expected<std::unique_ptr<npu::Simulator>> simulator =
      npu::Simulator::create(stream.job);
  if (!simulator)
    return simulator.takeError();
  auto run = [&](bool isOdd) {
    SeededInputs seeded;
    RegionRunner::Tensors inputs;
    for (auto [span, width] :
         llvm::zip_equal(stream.job.inputs, stream.inputWidths)) {
      HostTensor &bytes = inputs.emplace_back(
          seeded.draw(DType::U8, span.size, 0, width <= 2 ? UINT8_MAX : 0));
      for (int64_t at = 0; isOdd && at < span.size;
           at += std::max<int64_t>(width, 1))
        bytes.mutableBytes()[at] |= 1;
    }
    return (*simulator)->run(viewAsBytes(inputs)).takeError();
  };
  return llvm::errorToBool(run(/*isOdd=*/false)) ? run(/*isOdd=*/true)
                                                 : Error::success();
}

/// Returns how many samples there are.
static Expected<size_t> runFileOn(StringRef path, StringRef samplesPath) {
  Expected<std::unique_ptr<FileProgram>> program = FileProgram::load(path);
  if (!program)
    return program.takeError();
  auto samples = Samples::open(samplesPath, (*program)->getInputs());
  if (!samples)
    return samples.takeError();
  size_t count = (*samples)->size();
  if (Error error =
          (*program)->runAll(**samples, llvm::to_vector(llvm::seq(count)),
                             [](const Sample &) { return Error::success(); }))
    return error;
  return count;
}

static Expected<std::string> verifyFile(StringRef path, StringRef samplesPath,
                                        Messages &messages) {
  Expected<NpuFile> file = NpuFile::open(path);
  if (!file)
    return makeError("cannot verify '{0}': {1}", path,
                     toString(file.takeError()));
  size_t count = file->streams.size();
  std::string obstacle;
  for (auto [index, stream] : llvm::enumerate(file->streams)) {
    std::string label =
        count == 1 ? "" : llvm::formatv("stream {0}: ", index).str();
    if (!stream.obstacle.empty()) {
      obstacle = label + stream.obstacle;
    } else if (Error error = checkStream(stream)) {
      if (!npu::isUnsupported(error))
        return makeError("'{0}' fails the strict checks, and must be compiled "
                         "again: {1}{2}",
                         path, label, toString(std::move(error)));
      obstacle = label + toString(std::move(error));
    }
  }
  if (!obstacle.empty())
    return reportUnverified(path, obstacle, messages);

  std::string inputs = "a seeded input";
  if (!samplesPath.empty()) {
    Expected<size_t> samples = runFileOn(path, samplesPath);
    if (!samples)
      return makeError("cannot run '{0}' on the samples: {1}", path,
                       toString(samples.takeError()));
    inputs +=
        llvm::formatv(" and {0} sample{1}", *samples, *samples == 1 ? "" : "s");
  }
  return llvm::formatv("{0} the strict checks, in simulation, on {1}; the file "
                       "has no graph to compare the results with",
                       count == 1
                           ? "the command stream passes"
                           : std::to_string(count) + " command streams pass",
                       inputs);
}

//===----------------------------------------------------------------------===//
// Folders
//===----------------------------------------------------------------------===//

static bool isSameJob(const npu::Job &emitted, const npu::Job &binary) {
  auto isSameSpan = [](const npu::Span &lhs, const npu::Span &rhs) {
    return lhs.offset == rhs.offset && lhs.size == rhs.size;
  };
  // A .pte for Linux lists them in the order of their offsets.
  auto areSame = [&](ArrayRef<npu::Span> lhs, ArrayRef<npu::Span> rhs) {
    return binary.payload.starts_with("COP2")
               ? std::ranges::is_permutation(lhs, rhs, isSameSpan)
               : llvm::equal(lhs, rhs, isSameSpan);
  };
  // A .tflite has filler where there are no weights.
  return emitted.payload == binary.payload &&
         (binary.constants.empty() || emitted.constants == binary.constants) &&
         emitted.scratchBytes == binary.scratchBytes &&
         areSame(emitted.inputs, binary.inputs) &&
         areSame(emitted.outputs, binary.outputs);
}

static Error checkEmittedFile(StringRef name, StringRef bytes,
                              ArrayRef<NpuStream> binaries) {
  Expected<NpuFile> file = NpuFile::read(bytes);
  if (!file)
    return makeError("cannot read its {0}: {1}", name,
                     toString(file.takeError()));
  if (!llvm::equal(file->streams, binaries,
                   [](const NpuStream &emitted, const NpuStream &binary) {
                     return isSameJob(emitted.job, binary.job);
                   }))
    return makeError("its {0} does not hold the commands and weights of its "
                     ".bin files",
                     name);
  return Error::success();
}

static bool holdsBinaries(StringRef source, ArrayRef<NpuStream> binaries) {
  return llvm::all_of(llvm::seq(binaries.size()), [&](size_t region) {
    return holdsProgram(source, *binaries[region].storage, region);
  });
}

/// What was shown for the .bin files must hold for what the firmware gets.
static Error checkFiles(const CompiledModel &model, StringRef folder,
                        Messages &messages) {
  const Manifest &manifest = model.manifest;
  std::vector<NpuStream> binaries;
  for (const NpuRegion &region : manifest.regions) {
    auto file = model.getFiles().find(region.binaryFile);
    if (file == model.getFiles().end())
      continue;
    // A few inputs need not show a changed weight.
    if (!manifest.matchesChecksum(file->first, *file->second))
      return makeError("its {0} {1}", file->first, kWrongChecksum);
    if (Error error = NpuStream::fromContainer(*file->second)
                          .moveInto(binaries.emplace_back()))
      return error;
  }
  if (binaries.empty())
    return Error::success();

  for (const auto &[name, bytes] : model.getFiles()) {
    if (name.ends_with(".pte") || name.ends_with(".tflite"))
      if (Error error = checkEmittedFile(name, *bytes, binaries))
        return error;
    auto warn = [&](StringRef problem) {
      messages.warn(
          llvm::formatv("'{0}/{1}' {2}", folder.rtrim('/'), name, problem));
    };
    if (!manifest.matchesChecksum(name, *bytes))
      warn("was changed after the compile, and the changes are not verified");
    else if (name.ends_with(".c") && !holdsBinaries(*bytes, binaries))
      warn("is not verified: it does not hold the commands and weights of its "
           ".bin file as armedge writes them");
    if (name.ends_with(".c") && !manifest.checksums.contains(name))
      warn("is of release 0.1.0, so its self-test holds the first calibration "
           "sample; if that is private, compile the model again");
  }
  return Error::success();
}

/// Bad samples are no reason to compile again.
static Error checkSamples(const Program &program, StringRef path) {
  auto samples = Samples::open(path, program.getInputs());
  if (!samples)
    return samples.takeError();
  for (size_t index : llvm::seq((*samples)->size()))
    if (Error error = (*samples)->read(index).takeError())
      return error;
  return Error::success();
}

static Expected<std::string>
verifyFolder(StringRef folder, StringRef samplesPath, Messages &messages) {
  auto condemn = [&](Error error) {
    std::string reason;
    llvm::handleAllErrors(
        std::move(error),
        [&](const DamagedResult &damage) { reason = damage.symptom; },
        [&](const llvm::ErrorInfoBase &other) { reason = other.message(); });
    return makeError("'{0}' must be compiled again: {1}", folder, reason);
  };
  Expected<CompiledModel> model = CompiledModel::load(folder);
  if (!model)
    return model.errorIsA<DamagedResult>() ? condemn(model.takeError())
                                           : model.takeError();
  if (!samplesPath.empty()) {
    Expected<std::unique_ptr<Program>> program = model->loadProgram();
    if (!program)
      return condemn(program.takeError());
    if (Error error = checkSamples(**program, samplesPath))
      return makeError("cannot verify '{0}': {1}", folder,
                       toString(std::move(error)));
  }
  Expected<Verification> verification = verifyBinaries(*model, samplesPath);
  if (!verification)
    return condemn(verification.takeError());
  if (Error error = checkFiles(*model, folder, messages))
    return condemn(std::move(error));
  if (!verification->obstacle.empty())
    return reportUnverified(folder, verification->obstacle, messages);
  return "verified: " + verification->describe();
}

Expected<std::string> verifyStored(StringRef path, StringRef samplesPath,
                                   Messages &messages) {
  return llvm::sys::fs::is_directory(path)
             ? verifyFolder(path, samplesPath, messages)
             : verifyFile(path, samplesPath, messages);
}

} // namespace mlir::armedge
