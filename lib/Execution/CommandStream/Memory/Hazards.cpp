#include "Memory/Hazards.h"

#include "Errors.h"
#include "Memory/Footprint.h"

#include <cstring>
#include <deque>

namespace mlir::armedge::npu {

/// Bounds the host's memory. No board of an Ethos-U gives it as much.
static constexpr int64_t kMaxRegionBytes = 1 << 30;
/// Bounds the time for a DMA whose runs lie on one another.
static constexpr double kMaxDmaBytes = 1 << 30;
/// Bounds the memory for an access whose strides interleave.
static constexpr int64_t kMaxRuns = 1 << 24;

namespace {
struct Read {
  Footprint bytes;
  /// The map, if the output may overwrite it element for element.
  const FeatureMap *pointwise = nullptr;
};

/// A DMA, a kernel, or a chain of kernels, which runs as one.
struct Task {
  SmallVector<Read, 4> reads;
  SmallVector<Footprint, 2> writes;
  const Kernel *lastKernel = nullptr;
};

/// The tasks of one engine that may still be running.
struct Queue {
  void keepLast(size_t count) {
    while (tasks.size() > count)
      tasks.pop_front();
  }

  const char *waitName;
  size_t depth;
  std::deque<Task> tasks;
};

class HazardChecker {
public:
  explicit HazardChecker(const Hardware &hardware);

  Error start(const Job &job);
  Error check(const Wait &wait);
  Error check(const Dma &dma);
  Error check(const Kernel &kernel);
  Error finish(const Job &job);

  RegionSizes sizes{};

private:
  Expected<Footprint> place(int region, ArrayRef<StridedBytes> pieces);
  Expected<Footprint> place(const Span &span) {
    return place(span.region, StridedBytes{span.offset, span.size});
  }
  std::optional<int64_t> findUnwritten(const Footprint &bytes) const;
  void mark(const Footprint &bytes, bool isWritten);
  Error read(Expected<Footprint> bytes, const FeatureMap *pointwise = nullptr);
  Error checkWritable(const Footprint &bytes) const;
  Error checkRaces(const Queue &queue) const;
  void retire(Queue &queue);

  void copyMarks(const Dma &dma, const Footprint &source,
                 const Footprint &target);
  Error readInput(const Kernel &kernel, int operand);
  Error readTable(const Table &table);
  Error checkStreamIsReady(const Footprint &stream) const;
  Error readAll(const Kernel &kernel);
  Error checkOverlapOfKernels(const Kernel &kernel);
  Error writeOutput(const Kernel &kernel);

  bool sizesFastRegion = false;
  /// For each byte, whether it holds a value. The constants need no marks.
  std::array<std::vector<uint8_t>, kTableRegion + 1> marks;
  /// For each byte of the memory for tables, the number of the DMA that filled
  /// it, or -1 after a kernel has used it as a buffer.
  std::vector<int> tableLoads = std::vector<int>(kTableMemoryBytes);
  int dmaCount = 0;
  Queue kernels{"KERNEL_WAIT", 2}, dmas{"DMA_WAIT", 1};
  Task task;
  std::array<const FeatureMap *, kExternalRegions> chained{};
  std::optional<Size3> keptShape;
};
} // namespace

HazardChecker::HazardChecker(const Hardware &hardware) {
  if (hardware.family != Family::U55)
    dmas.depth = hardware.family == Family::U65 ? 2 : 4;
}

Error HazardChecker::start(const Job &job) {
  sizesFastRegion = !job.fastBytes;
  sizes = {int64_t(job.constants.size()), job.scratchBytes,
           job.fastBytes.value_or(0)};
  sizes[kTableRegion] = kTableMemoryBytes;
  for (const Span &span : llvm::concat<const Span>(job.inputs, job.outputs)) {
    if (span.region <= kConstantRegion || span.region >= kExternalRegions ||
        std::min(span.offset, span.size) < 0 ||
        std::max(span.offset, span.size) > kMaxRegionBytes)
      return makeFault("an input or output lies where no runtime can put it");
    if (span.region > kFastRegion)
      sizes[span.region] =
          std::max(sizes[span.region], span.offset + span.size);
  }
  for (int region = kScratchRegion; region <= kTableRegion; ++region) {
    if (sizes[region] < 0 || sizes[region] > kMaxRegionBytes)
      return makeFault("{0} has {1} bytes, but the limit is 1 GiB",
                       describeRegion(region), sizes[region]);
    marks[region].resize(sizes[region]);
  }
  for (auto [index, span] : llvm::enumerate(job.inputs)) {
    Expected<Footprint> bytes = place(span);
    if (!bytes)
      return makeFault("input {0}: {1}", index, toString(bytes.takeError()));
    mark(*bytes, true);
  }
  return Error::success();
}

Error HazardChecker::finish(const Job &job) {
  if (task.lastKernel)
    return makeFault("the command stream stops inside a chain");
  for (auto [index, span] : llvm::enumerate(job.outputs)) {
    Expected<Footprint> bytes = place(span);
    if (!bytes)
      return makeFault("output {0}: {1}", index, toString(bytes.takeError()));
    if (std::optional<int64_t> byte = findUnwritten(*bytes))
      return makeFault("nothing writes byte {0} of output {1}",
                       *byte - span.offset, index);
  }
  return Error::success();
}

Expected<Footprint> HazardChecker::place(int region,
                                         ArrayRef<StridedBytes> pieces) {
  for (const StridedBytes &piece : pieces) {
    auto [begin, end] = piece.getBounds();
    if (region == kFastRegion && sizesFastRegion && end <= kMaxRegionBytes &&
        end > sizes[region])
      marks[region].resize(sizes[region] = int64_t(end));
    if (begin < 0 || end > sizes[region])
      return makeFault("it reaches byte {0:f0} of {1}, outside its {2} bytes",
                       double(begin < 0 ? begin : end - 1),
                       describeRegion(region), sizes[region]);
    if (piece.countRuns() > kMaxRuns)
      return makeFault("its access is too scattered to be checked");
  }
  return Footprint(region, pieces);
}

std::optional<int64_t>
HazardChecker::findUnwritten(const Footprint &bytes) const {
  if (bytes.region == kConstantRegion)
    return std::nullopt;
  const uint8_t *first = marks[bytes.region].data();
  for (auto [begin, end] : bytes.ranges)
    if (const void *found = std::memchr(first + begin, 0, end - begin))
      return static_cast<const uint8_t *>(found) - first;
  return std::nullopt;
}

void HazardChecker::mark(const Footprint &bytes, bool isWritten) {
  for (auto [begin, end] : bytes.ranges)
    std::memset(&marks[bytes.region][begin], isWritten, end - begin);
}

Error HazardChecker::read(Expected<Footprint> bytes,
                          const FeatureMap *pointwise) {
  if (!bytes)
    return bytes.takeError();
  if (std::optional<int64_t> byte = findUnwritten(*bytes))
    return makeFault("it reads byte {0} of {1}, which nothing has written",
                     *byte, describeRegion(bytes->region));
  task.reads.push_back({std::move(*bytes), pointwise});
  return Error::success();
}

Error HazardChecker::checkWritable(const Footprint &bytes) const {
  if (bytes.region == kConstantRegion)
    return makeFault("it writes to the constants");
  return Error::success();
}

/// Compares the present task with those that may still be running.
Error HazardChecker::checkRaces(const Queue &queue) const {
  std::optional<int64_t> byte;
  int region = 0;
  auto compare = [&](const Footprint &mine, const Footprint &theirs) {
    if (!byte)
      byte = mine.findOverlap(theirs), region = mine.region;
  };
  for (const Task &running : queue.tasks) {
    for (const Footprint &theirs : running.writes)
      for (const Read &read : task.reads)
        compare(read.bytes, theirs);
    for (const Footprint &mine : task.writes) {
      for (const Read &read : running.reads)
        compare(mine, read.bytes);
      for (const Footprint &theirs : running.writes)
        compare(mine, theirs);
    }
  }
  if (!byte)
    return Error::success();
  return makeFault("a {0} is missing before it: an operation that may still be "
                   "running also uses byte {1} of {2}",
                   queue.waitName, *byte, describeRegion(region));
}

void HazardChecker::retire(Queue &queue) {
  queue.tasks.push_back(std::exchange(task, {}));
  queue.keepLast(queue.depth);
  chained = {};
}

Error HazardChecker::check(const Wait &wait) {
  (wait.isForDma ? dmas : kernels).keepLast(wait.left);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// DMA
//===----------------------------------------------------------------------===//

/// A DMA may move bytes that hold no value, such as padding. They stay so.
void HazardChecker::copyMarks(const Dma &dma, const Footprint &source,
                              const Footprint &target) {
  bool isWritten = !findUnwritten(source);
  if (target.region == kTableRegion)
    for (auto [begin, end] : target.ranges)
      std::fill(tableLoads.begin() + begin, tableLoads.begin() + end, dmaCount);
  // A scatter need not reach any one row.
  if (isWritten && dma.target.isIndexed)
    return;
  if (isWritten || dma.indices)
    return mark(target, isWritten);
  for (int64_t plane = 0; plane < dma.planes; ++plane)
    for (int64_t row = 0; row < dma.rows; ++row)
      std::copy_n(&marks[source.region][dma.source.getAddress(plane, row)],
                  dma.length,
                  &marks[target.region][dma.target.getAddress(plane, row)]);
}

/// Vela does this for a transpose that moves nothing. In any order, no byte
/// changes.
static bool copiesOntoItself(const Dma &dma) {
  auto getPlace = [](const Dma::Side &side) {
    return std::tie(side.region, side.address, side.rowStride,
                    side.planeStride);
  };
  return !dma.indices && getPlace(dma.source) == getPlace(dma.target);
}

Error HazardChecker::check(const Dma &dma) {
  if (task.lastKernel)
    return makeFault("it starts inside a chain");
  if (double(dma.length) * double(dma.rows * dma.planes) > kMaxDmaBytes ||
      (dma.indices &&
       double(dma.indices->largest) * double(dma.planes) > kMaxDmaBytes))
    return makeFault("it copies more than 1 GiB");
  ++dmaCount;
  if (const std::optional<Dma::Indices> &indices = dma.indices)
    if (Error error =
            read(place(indices->region, StridedBytes{indices->address,
                                                     4 * dma.rows,
                                                     {dma.planes, 1, 1},
                                                     {indices->planeStride}})))
      return error;
  Footprint source, target;
  for (auto [side, bytes] :
       {std::pair{&dma.source, &source}, {&dma.target, &target}})
    if (Error error =
            place(side->region, getPiece(dma, *side)).moveInto(*bytes))
      return error;
  if (Error error = checkWritable(target))
    return error;
  task.reads.push_back({source});
  if (!copiesOntoItself(dma)) {
    for (const Read &read : task.reads)
      if (std::optional<int64_t> byte = read.bytes.findOverlap(target))
        return makeFault("it overwrites its own source at byte {0} of {1}",
                         *byte, describeRegion(target.region));
    copyMarks(dma, source, target);
  }
  task.writes.push_back(std::move(target));
  dmas.keepLast(dmas.depth - 1);
  for (const Queue *queue : {&kernels, &dmas})
    if (Error error = checkRaces(*queue))
      return error;
  retire(dmas);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Whether each element of the operand is read only for the output's element at
/// the same position, or for others of the same block.
static bool isReadPointwise(const Kernel &kernel, int operand) {
  if (kernel.inputs[operand].shape != kernel.shape)
    return false;
  if (operand == 1)
    return !std::holds_alternative<MatMul>(kernel.work);
  return kernel.window.isPointwise() &&
         !std::holds_alternative<Resize>(kernel.work) &&
         (!kernel.mixesChannels() || kernel.shape[C] <= kernel.block[C]);
}

Error HazardChecker::readInput(const Kernel &kernel, int operand) {
  const FeatureMap &input = kernel.inputs[operand];
  if (input.storage == FeatureMap::Storage::Memory)
    return read(place(input.region, getPieces(input, {{}, input.shape})),
                isReadPointwise(kernel, operand) ? &input : nullptr);
  if (input.storage != FeatureMap::Storage::Chained)
    return Error::success();
  const FeatureMap *written = chained[input.region];
  if (!written)
    return makeFault("it reads a chaining buffer that nothing has written");
  if (written->type.bytes != input.type.bytes ||
      written->shape != input.shape || input.shape != kernel.shape)
    return makeFault("it reads a chaining buffer with another type or shape "
                     "than was written");
  return Error::success();
}

Error HazardChecker::readTable(const Table &table) {
  Span span = table.getSpan();
  Expected<Footprint> bytes = place(span);
  if (!bytes)
    return bytes.takeError();
  ArrayRef<int> loads = ArrayRef(tableLoads).slice(span.offset, span.size);
  if (!findUnwritten(*bytes) && (loads[0] < 0 || !llvm::all_equal(loads)))
    return makeFault("its table was overwritten after it was loaded");
  return read(std::move(bytes));
}

/// Weights and scales are fetched ahead, whatever BLOCKDEP says.
Error HazardChecker::checkStreamIsReady(const Footprint &stream) const {
  for (const Task &running : kernels.tasks)
    for (const Footprint &written : running.writes)
      if (std::optional<int64_t> byte = stream.findOverlap(written))
        return makeFault("a KERNEL_WAIT is missing before it: a kernel that "
                         "may still be running writes byte {0} of {1}, which "
                         "holds its weights or scales",
                         *byte, describeRegion(stream.region));
  return Error::success();
}

Error HazardChecker::readAll(const Kernel &kernel) {
  for (int operand : {0, 1})
    if (Error error = readInput(kernel, operand))
      return error;
  SmallVector<Span> streams;
  if (const auto *convolution = std::get_if<Convolution>(&kernel.work))
    streams.append(convolution->streams);
  if (kernel.stage.records)
    streams.append(kernel.stage.records->streams);
  for (const Span &stream : streams) {
    if (Error error = read(place(stream)))
      return error;
    if (Error error = checkStreamIsReady(task.reads.back().bytes))
      return error;
  }
  if (kernel.accumulator.start == Accumulator::Start::Kept &&
      keptShape != kernel.shape)
    return makeFault("it continues accumulators that were not kept");
  return kernel.stage.table ? readTable(*kernel.stage.table) : Error::success();
}

Error HazardChecker::checkOverlapOfKernels(const Kernel &kernel) {
  if (kernels.tasks.empty() || kernel.blockDependency == 0)
    return Error::success();
  const Task &previous = kernels.tasks.back();
  if (kernel.overwritesTables && previous.lastKernel->stage.table)
    return makeFault("its BLOCKDEP of {0} is too high: it may overwrite the "
                     "table that the kernel before it uses",
                     kernel.blockDependency);
  for (const Footprint &written : previous.writes)
    for (const Read &read : task.reads)
      if (written.region != kTableRegion && read.bytes.findOverlap(written))
        return checkBlockDependency(*previous.lastKernel, kernel);
  return Error::success();
}

/// Whether each element of the output replaces just that of `input`.
static bool isInPlace(const FeatureMap &input, const Kernel &kernel) {
  if (input.shape != kernel.shape ||
      input.type.bytes < kernel.output.type.bytes)
    return false;
  return Addressing::ofInput(input, input.shape)
      .hasSameAddresses(Addressing::ofOutput(kernel));
}

Error HazardChecker::writeOutput(const Kernel &kernel) {
  const FeatureMap &output = kernel.output;
  Expected<Footprint> bytes =
      place(output.region, getPieces(output, {{}, output.shape}));
  if (!bytes)
    return bytes.takeError();
  if (Error error = checkWritable(*bytes))
    return error;
  if (bytes->repeats)
    return makeFault("its output overlaps itself, so the result depends on the "
                     "order of its blocks");
  for (const Read &read : task.reads)
    if (std::optional<int64_t> byte = read.bytes.findOverlap(*bytes);
        byte && !(read.pointwise && isInPlace(*read.pointwise, kernel)))
      return makeFault("its output overlaps an input at byte {0} of {1}, so "
                       "the result depends on the order of its blocks",
                       *byte, describeRegion(bytes->region));
  mark(*bytes, true);
  task.writes.push_back(std::move(*bytes));
  return Error::success();
}

Error HazardChecker::check(const Kernel &kernel) {
  using Storage = FeatureMap::Storage;
  if (Error error = readAll(kernel))
    return error;
  if (Error error = checkOverlapOfKernels(kernel))
    return error;
  Storage storage = kernel.output.storage;
  if (storage == Storage::Memory)
    if (Error error = writeOutput(kernel))
      return error;
  if (kernel.overwritesTables) {
    std::ranges::fill(tableLoads, -1);
    task.writes.emplace_back(kTableRegion, StridedBytes{0, kTableMemoryBytes});
  }
  if (Error error = checkRaces(dmas))
    return error;
  if (kernel.accumulator.bits)
    keptShape =
        storage == Storage::None ? std::optional(kernel.shape) : std::nullopt;
  task.lastKernel = &kernel;
  if (storage == Storage::Chained)
    chained[kernel.output.region] = &kernel.output;
  else
    retire(kernels);
  return Error::success();
}

Expected<RegionSizes> checkHazards(const CommandStream &stream,
                                   const Job &job) {
  HazardChecker checker(stream.hardware);
  if (Error error = checker.start(job))
    return error;
  for (const Command &command : stream.commands)
    if (Error error = std::visit(
            [&](const auto &operation) { return checker.check(operation); },
            command.operation))
      return locate(std::move(error), command);
  if (Error error = checker.finish(job))
    return error;
  return checker.sizes;
}

} // namespace mlir::armedge::npu
