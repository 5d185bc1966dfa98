#include "ResidentWeights.h"

#include "armedge/Execution/CommandStream/CopyWeights.h"
#include "armedge/Target/Container.h"

#include <set>

namespace mlir::armedge {

static int64_t countStreamBytes(ArrayRef<npu::Span> streams) {
  int64_t bytes = 0;
  for (const npu::Span &span : streams)
    bytes += span.size;
  return bytes;
}

ResidentWeights::ResidentWeights(const CompiledRegion &region) {
  npu::CommandStream stream;
  StringRef payload = region.vela.program.commands;
  if (!payload.starts_with("COP1") || llvm::errorToBool(stream.decode(payload)))
    return;
  std::map<int64_t, SmallVector<const npu::Kernel *, 1>> kernels;
  const auto &sources = region.vela.commandSources;
  for (const npu::Command &command : stream.commands)
    if (const auto *kernel = std::get_if<npu::Kernel>(&command.operation))
      if (auto source = sources.lower_bound(command.offset);
          source != sources.end() && source->second >= 0)
        kernels[source->second].push_back(kernel);

  // Only for an op that is one kernel does another run of Vela tell the cost.
  std::map<int64_t, Shared> byPlace;
  for (const auto &[op, parts] : kernels) {
    ArrayRef<npu::Span> weights = npu::getWeightSpans(*parts.front());
    SmallVector<npu::Span> streams(weights);
    llvm::append_range(streams, npu::getScaleSpans(*parts.front()));
    if (parts.size() > 1 || weights.empty() ||
        llvm::any_of(streams, [](const npu::Span &span) {
          return span.region != npu::kConstantRegion;
        }))
      continue;
    Shared &all = byPlace.try_emplace(weights.front().offset, Shared{streams})
                      .first->second;
    all.readers.push_back({op, countStreamBytes(streams)});
    if (!std::ranges::equal(all.streams, streams, {}, &npu::Span::offset,
                            &npu::Span::offset))
      all.streams.assign(weights.begin(), weights.end());
  }
  for (auto &[place, weights] : byPlace)
    if (weights.readers.size() > 1)
      shared.push_back(std::move(weights));
  std::ranges::stable_sort(shared, std::greater(), [](const Shared &weights) {
    return weights.readers.size();
  });
}

bool ResidentWeights::fitIn(int64_t room) const {
  return llvm::any_of(shared, [&](const Shared &weights) {
    return countStreamBytes(weights.streams) <= room;
  });
}

static DenseMap<int64_t, int64_t>
sumCyclesByOp(ArrayRef<NpuOperation> profile) {
  DenseMap<int64_t, int64_t> cycles;
  for (const NpuOperation &operation : profile)
    if (operation.tosaIndex >= 0)
      cycles[operation.tosaIndex] += operation.cycles;
  return cycles;
}

Error ResidentWeights::addTo(CompiledRegion &region, int64_t room,
                             ArrayRef<NpuOperation> fromSram) const {
  constexpr int64_t kAlignment = 16;
  VelaResult &result = region.vela;
  auto address = int64_t(llvm::alignTo(result.program.scratchSize, kAlignment));
  int64_t added = address - result.program.scratchSize;
  DenseMap<int64_t, int64_t> slow = sumCyclesByOp(result.profile),
                             fast = sumCyclesByOp(fromSram), savings;
  SmallVector<npu::Span> streams;
  std::set<int64_t> copied;
  for (const Shared &weights : shared) {
    int64_t bytes = countStreamBytes(weights.streams), copy = 0, saved = 0;
    // A reader took at least the time to read all its bytes from flash. That
    // bounds the time for those that stay there, and for the copy.
    auto getTime = [&](const Reader &reader, int64_t part) {
      return llvm::divideCeilSigned(slow.lookup(reader.op) * part,
                                    reader.bytes);
    };
    auto getSaving = [&](const Reader &reader) {
      int64_t before = slow.lookup(reader.op);
      return before - std::max(fast.lookup_or(reader.op, before),
                               getTime(reader, reader.bytes - bytes));
    };
    for (const Reader &reader : weights.readers) {
      copy = std::max(copy, getTime(reader, bytes));
      saved += getSaving(reader);
    }
    if (saved <= copy || added + bytes > room)
      continue;
    for (const Reader &reader : weights.readers)
      savings[reader.op] = getSaving(reader);
    savings[weights.readers.front().op] -= copy;
    for (const npu::Span &span : weights.streams)
      if (span.size > 0 && copied.insert(span.offset).second) {
        streams.push_back(span);
        added += span.size;
      }
  }
  if (streams.empty())
    return Error::success();

  Expected<NpuProgram> stored = readContainer(region.binary);
  if (!stored)
    return stored.takeError();
  NpuProgram &program = result.program;
  if (Error error = npu::copyWeightsFirst(program.commands, streams, address)
                        .moveInto(program.commands))
    return error;
  program.scratchSize += added;
  program.weights = std::move(stored->weights);
  region.binary = writeContainer(program);
  program.weights = std::string();

  result.commandSources.clear();
  result.cost.sramBytes += added;
  for (NpuOperation &operation : result.profile) {
    int64_t saved = operation.tosaIndex < 0
                        ? 0
                        : std::exchange(savings[operation.tosaIndex], 0);
    operation.cycles -= saved;
    result.cost.cycles -= saved;
    operation.sramBytes += added;
  }
  return Error::success();
}

} // namespace mlir::armedge
