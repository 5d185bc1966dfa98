#include "VelaOutput.h"

#include "armedge/Data/Npy.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <cmath>

namespace mlir::armedge {

static Expected<std::string> findFile(StringRef folder, StringRef infix,
                                      StringRef extension) {
  std::error_code error;
  for (llvm::sys::fs::directory_iterator it(folder, error), end;
       !error && it != end; it.increment(error)) {
    StringRef name = llvm::sys::path::filename(it->path());
    if (name.contains(infix) && name.ends_with(extension))
      return it->path();
  }
  return makeError("it wrote no {0} file", extension);
}

static Error readBytes(const NpzReader &npz, StringRef name,
                       std::string &bytes) {
  Expected<HostTensor> array = npz.read(name);
  if (!array)
    return array.takeError();
  bytes.assign(array->bytes().begin(), array->bytes().end());
  return Error::success();
}

static Error readInteger(const NpzReader &npz, StringRef name, int64_t &value) {
  Expected<HostTensor> array = npz.read(name);
  if (!array)
    return array.takeError();
  if (array->getNumElements() != 1)
    return makeError("'{0}' is not a single number", name);
  value = array->cast(DType::I64).values<int64_t>().front();
  return Error::success();
}

static Error readTensors(const NpzReader &npz, StringRef side,
                         SmallVectorImpl<NpuTensor> &tensors) {
  Expected<HostTensor> shapes = npz.read((side + "_shape").str());
  if (!shapes)
    return shapes.takeError();
  if (shapes->getNumElements() == 0)
    return Error::success();
  if (shapes->getRank() != 2 || shapes->getDim(1) > NpuTensor::kRank)
    return makeError("'{0}_shape' is not a list of shapes", side);
  HostTensor sizes = shapes->cast(DType::I64);
  int64_t rank = sizes.getDim(1);
  tensors.resize(sizes.getDim(0));
  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    tensor.shape.assign(NpuTensor::kRank - rank, 1);
    llvm::append_range(tensor.shape,
                       sizes.values<int64_t>().slice(index * rank, rank));
  }

  for (auto [suffix, field] : {std::pair{"_elem_size", &NpuTensor::elementSize},
                               {"_offset", &NpuTensor::offset},
                               {"_region", &NpuTensor::region}}) {
    Expected<HostTensor> column = npz.read((side + suffix).str());
    if (!column)
      return column.takeError();
    if (column->getNumElements() != tensors.size())
      return makeError("'{0}{1}' has the wrong length", side, suffix);
    HostTensor values = column->cast(DType::I64);
    for (auto [tensor, value] : llvm::zip(tensors, values.values<int64_t>()))
      tensor.*field = value;
  }
  return Error::success();
}

static Error readProgram(StringRef folder, NpuProgram &program) {
  Expected<std::string> path = findFile(folder, "_vela", ".npz");
  if (!path)
    return path.takeError();
  Expected<std::unique_ptr<NpzReader>> npz = NpzReader::open(*path);
  if (!npz)
    return npz.takeError();
  for (auto [name, bytes] : {std::pair{"cmd_data", &program.commands},
                             {"weight_data", &program.weights}})
    if (Error error = readBytes(**npz, name, *bytes))
      return error;
  if (!StringRef(program.commands).starts_with("COP"))
    return makeError("it wrote no command stream");
  for (auto [name, value] : {std::pair{"scratch_shape", &program.scratchSize},
                             {"scratch_region", &program.scratchRegion},
                             {"scratch_fast_shape", &program.fastScratchSize}})
    if (Error error = readInteger(**npz, name, *value))
      return error;
  if (Error error = readTensors(**npz, "input", program.inputs))
    return error;
  return readTensors(**npz, "output", program.outputs);
}

static Error readCost(StringRef folder, NpuCost &cost) {
  Expected<std::string> path = findFile(folder, "_summary", ".csv");
  if (!path)
    return path.takeError();
  auto file = llvm::MemoryBuffer::getFile(*path);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  auto [header, row] = (*file)->getBuffer().split('\n');
  SmallVector<StringRef> labels, values;
  header.trim().split(labels, ',');
  row.trim().split(values, ',');
  llvm::StringMap<StringRef> cells;
  for (auto [label, cell] : llvm::zip(labels, values))
    cells[label] = cell;

  struct Column {
    StringRef label;
    double unit;
    int64_t &total;
  };
  for (Column column :
       {Column{"cycles_total", 1, cost.cycles},
        {"core_clock", 1, cost.clockHz},
        {"nn_macs", 1, cost.macs},
        {"sram_memory_used", 1024, cost.sramBytes},
        {"dram_memory_used", 1024, cost.constantBytes},
        {"on_chip_flash_memory_used", 1024, cost.constantBytes},
        {"off_chip_flash_memory_used", 1024, cost.constantBytes}}) {
    double value = 0;
    if (!llvm::to_float(cells.lookup(column.label), value) ||
        !cells.contains(column.label))
      return makeError("its summary lacks '{0}'", column.label);
    column.total += std::llround(value * column.unit);
  }
  return Error::success();
}

Expected<VelaResult> readResult(StringRef folder) {
  VelaResult result;
  if (Error error = readProgram(folder, result.program))
    return error;
  if (Error error = readCost(folder, result.cost))
    return error;
  return result;
}

} // namespace mlir::armedge
