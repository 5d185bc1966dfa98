// Runs a driver payload in the simulator, for the tests that play the runtime.

#include "armedge/Execution/CommandStream/Simulator.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::armedge;
namespace cl = llvm::cl;

static cl::opt<std::string> payloadPath(cl::Positional, cl::Required,
                                        cl::desc("<payload>"));
static cl::opt<std::string> constantsPath("constants", cl::Required,
                                          cl::desc("The constants' bytes"));
static cl::opt<int64_t> scratchBytes("scratch", cl::Required,
                                     cl::desc("The scratch area's size"));
static cl::opt<int64_t> fastBytes("fast",
                                  cl::desc("The fast scratch area's size"));
static cl::list<std::string> inputSpans("input",
                                        cl::value_desc("region:offset:size"));
static cl::list<std::string> outputSpans("output",
                                         cl::value_desc("region:offset:size"));
static cl::opt<std::string>
    samplesPath("samples", cl::Required,
                cl::desc("The inputs' bytes, end to end, for each inference"));
static cl::opt<std::string> outputPath("o", cl::Required,
                                       cl::desc("The outputs' bytes likewise"));

static const llvm::ExitOnError exitOnError("error: ");

/// Tells the two kinds of error apart by the message's first word.
template <typename T>
static T orExit(Expected<T> result) {
  if (result)
    return std::move(*result);
  Error error = result.takeError();
  llvm::errs() << (npu::isUnsupported(error) ? "unsupported: " : "fault: ");
  llvm::errs() << toString(std::move(error)) << "\n";
  std::exit(1);
}

static std::string readFile(StringRef path) {
  return exitOnError(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)))
      ->getBuffer()
      .str();
}

static SmallVector<npu::Span> parseSpans(ArrayRef<std::string> texts) {
  SmallVector<npu::Span> spans;
  for (StringRef text : texts) {
    SmallVector<StringRef> parts;
    text.split(parts, ':');
    npu::Span &span = spans.emplace_back();
    if (parts.size() != 3 || parts[0].getAsInteger(10, span.region) ||
        parts[1].getAsInteger(10, span.offset) ||
        parts[2].getAsInteger(10, span.size) || span.size <= 0)
      exitOnError(makeError("'{0}' is not region:offset:size", text));
  }
  return spans;
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::ParseCommandLineOptions(argc, argv);
  std::string payload = readFile(payloadPath);
  std::string constants = readFile(constantsPath);
  npu::Job job{.payload = payload,
               .constants = constants,
               .scratchBytes = scratchBytes,
               .inputs = parseSpans(inputSpans),
               .outputs = parseSpans(outputSpans)};
  if (fastBytes.getNumOccurrences())
    job.fastBytes = fastBytes;
  std::unique_ptr<npu::Simulator> simulator =
      orExit(npu::Simulator::create(job));

  std::string samples = readFile(samplesPath), results;
  StringRef rest = samples;
  do {
    SmallVector<StringRef> inputs;
    for (npu::Span span : job.inputs) {
      if (rest.size() < span.size)
        exitOnError(makeError("--samples ends inside an input"));
      inputs.push_back(rest.take_front(span.size));
      rest = rest.drop_front(span.size);
    }
    results += llvm::join(orExit(simulator->run(inputs)), "");
  } while (!rest.empty() && !job.inputs.empty());
  exitOnError(llvm::writeToOutput(outputPath, [&](raw_ostream &file) {
    file << results;
    return Error::success();
  }));
}
