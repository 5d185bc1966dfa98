#include "Patch/StreamEditor.h"

#include "llvm/Support/Endian.h"

namespace mlir::armedge::npu {

/// The bit of a command that a further word follows.
static constexpr uint32_t kLongCommandBit = 1 << 14;

void StreamEditor::append(uint32_t word) {
  edited.resize(edited.size() + 4);
  llvm::support::endian::write32le(&edited[edited.size() - 4], word);
}

void StreamEditor::copyUpTo(size_t end) {
  auto take = [&] {
    position += 4;
    return llvm::support::endian::read32le(given.data() + position - 4);
  };
  while (position < end) {
    uint32_t word = take();
    bool isLong = word & kLongCommandBit;
    int code = int(getBits(word, 0, 10)) + (isLong ? reg::kLong : 0);
    if (code < reg::PadTop) {
      run(word, {});
      continue;
    }
    append(word);
    int64_t value = word >> 16;
    if (isLong) {
      uint32_t low = take();
      append(low);
      value = value << 32 | low;
    }
    intended[code] = value;
    changed.erase(code);
  }
}

void StreamEditor::run(uint32_t operation, const Registers &changes) {
  Registers wanted = changes;
  for (int code : llvm::make_first_range(changed))
    if (auto found = intended.find(code); found != intended.end())
      wanted.insert(*found);
  for (auto [code, value] : wanted) {
    const Registers &holder = changed.contains(code) ? changed : intended;
    if (auto held = holder.find(code);
        held != holder.end() && held->second == value)
      continue;
    if (code >= reg::kLong) {
      append((code - reg::kLong) | kLongCommandBit | value >> 32 << 16);
      append(uint32_t(value));
    } else {
      append(code | value << 16);
    }
  }
  changed = changes;
  append(operation);
}

void StreamEditor::replace(const Command &command) {
  copyUpTo(command.offset);
  replaced = llvm::support::endian::read32le(given.data() + position);
  position += 4;
}

void StreamEditor::runOn(const FeatureMap &input, const FeatureMap &output,
                         int blockDependency) {
  auto [height, width, depth] = output.shape;
  Registers changes{{reg::OfmHeight, height - 1},
                    {reg::OfmWidth, width - 1},
                    {reg::OfmDepth, depth - 1},
                    {reg::IfmDepth, depth - 1},
                    {reg::BlockDependency, blockDependency}};
  for (auto [registers, map] :
       {std::pair{&kIfm, &input}, std::pair{&kOfm, &output}})
    changes.insert({{registers->region, map->region},
                    {registers->base, map->bases[0]},
                    {registers->base + 4, map->strides[X]},
                    {registers->base + 5, map->strides[Y]},
                    {registers->width0, width - 1},
                    {registers->width0 + 1, height - 1},
                    {registers->width0 + 2, height - 1}});
  run(replaced, changes);
}

void StreamEditor::runWith(ArrayRef<Span> weights) {
  Registers changes{{reg::WeightRegion, weights.front().region}};
  for (auto [stream, base] :
       llvm::zip(weights, std::array{reg::WeightBase, reg::Weight1Base}))
    changes.insert({{base, stream.offset}, {base + 1, stream.size}});
  run(replaced, changes);
}

void StreamEditor::waitForKernels() { append(uint32_t(Opcode::KernelWait)); }

std::string StreamEditor::finish() {
  copyUpTo(given.size());
  return std::move(edited);
}

} // namespace mlir::armedge::npu
