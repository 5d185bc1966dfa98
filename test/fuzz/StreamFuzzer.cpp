// A bundle has the members "payload", "constants" and "areas". The last holds
// int32s: the sizes of both scratch areas, the count of the inputs, and then a
// region, an offset and a size for each input and output.

#include "Bundle.h"
#include "Fuzzers.h"
#include "armedge/Execution/CommandStream/Commands.h"
#include "llvm/Support/DataExtractor.h"

#include <random>

namespace mlir::armedge::fuzz {

static constexpr int64_t kMaxAreaBytes = 1 << 18;

static void readAreas(StringRef bytes, npu::Job &job) {
  llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  uint64_t at = 0;
  auto next = [&] { return int32_t(data.getU32(&at)) % kMaxAreaBytes; };
  job.scratchBytes = next();
  job.fastBytes = next();
  int64_t inputs = next();
  while (data.isValidOffsetForDataOfSize(at, 12))
    (inputs-- > 0 ? job.inputs : job.outputs)
        .push_back({int(next()), next(), next()});
}

/// Whether running `stream` takes no time to speak of.
static bool hasLittleWork(const npu::CommandStream &stream) {
  double work = 0;
  for (const npu::Command &command : stream.commands) {
    if (const auto *dma = std::get_if<npu::Dma>(&command.operation))
      work += double(dma->length) * double(dma->rows * dma->planes);
    const auto *kernel = std::get_if<npu::Kernel>(&command.operation);
    if (!kernel)
      continue;
    const npu::Size3 &input = kernel->inputs[0].shape;
    work += double(npu::getVolume(input)) +
            double(npu::getVolume(kernel->shape)) *
                double(kernel->window.taps[0] * kernel->window.taps[1]) *
                double(kernel->mixesChannels() ? input[npu::C] : 8);
  }
  return work <= 1 << 20;
}

void fuzzStream(StringRef input) {
  std::vector<Member> members = splitBundle(input);
  npu::Job job{.payload = input, .fastBytes = 0};
  for (const Member &member : members) {
    if (member.name == "payload")
      job.payload = member.bytes;
    else if (member.name == "constants")
      job.constants = member.bytes;
    else if (member.name == "areas")
      readAreas(member.bytes, job);
  }

  Expected<std::string> listing = npu::listCommands(job.payload);
  npu::CommandStream stream;
  bool isDecoded = !llvm::errorToBool(stream.decode(job.payload));
  require(isOk(listing) || !isDecoded, "what decodes has a listing");
  if (!isDecoded)
    return;
  auto simulator = npu::Simulator::create(job);
  if (!isOk(simulator) || !hasLittleWork(stream))
    return;

  // Small bytes get past the checks of indices, shifts and overflows.
  std::minstd_rand generator; // NOLINT(*-random-generator-seed)
  for (bool isSmall : {false, true}) {
    std::vector<std::string> inputs;
    for (const npu::Span &span : job.inputs)
      for (auto [at, byte] : llvm::enumerate(inputs.emplace_back(span.size, 0)))
        byte = char(isSmall ? generator() % (at % 4 ? 1 : 8) : generator());
    auto outputs = (*simulator)->run(llvm::to_vector_of<StringRef>(inputs));
    if (!isOk(outputs))
      continue;
    require(llvm::equal(*outputs, job.outputs,
                        [](StringRef bytes, const npu::Span &span) {
                          return int64_t(bytes.size()) == span.size;
                        }),
            "each output has the size of its place");
    return;
  }
}

} // namespace mlir::armedge::fuzz
