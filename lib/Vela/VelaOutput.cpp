#include "VelaOutput.h"

#include "armedge/Data/Npy.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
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

using Cells = SmallVector<StringRef>;

static Cells splitRow(StringRef row) {
  Cells cells;
  while (!row.empty()) {
    auto [cell, rest] =
        row.consume_front("\"") ? row.split("\",") : row.split(',');
    cells.push_back(cell.rtrim('"'));
    row = rest;
  }
  return cells;
}

namespace {
class CsvTable {
public:
  explicit CsvTable(StringRef text) {
    auto [first, body] = text.split('\n');
    header = splitRow(first.trim());
    for (StringRef line : llvm::split(body, '\n'))
      if (!line.trim().empty())
        rows.push_back(splitRow(line.trim()));
  }

  bool has(StringRef column) const {
    return llvm::is_contained(header, column);
  }

  /// Empty if there is no such cell.
  StringRef getCell(const Cells &row, StringRef column) const {
    size_t index = llvm::find(header, column) - header.begin();
    return index < std::min(header.size(), row.size()) ? row[index] : "";
  }

  int64_t get(const Cells &row, StringRef column, int64_t absent = 0) const {
    int64_t value = 0;
    return getCell(row, column).getAsInteger(10, value) ? absent : value;
  }

  std::vector<Cells> rows;

private:
  Cells header;
};
} // namespace

static Error readCost(StringRef folder, NpuCost &cost) {
  Expected<std::string> path = findFile(folder, "_summary", ".csv");
  if (!path)
    return path.takeError();
  auto file = llvm::MemoryBuffer::getFile(*path);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  CsvTable summary((*file)->getBuffer());
  summary.rows.resize(1);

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
    if (summary.getCell(summary.rows[0], column.label).getAsDouble(value))
      return makeError("its summary lacks '{0}'", column.label);
    column.total += std::llround(value * column.unit);
  }
  return Error::success();
}

/// The debug database is XML in which each table is a block of CSV.
static StringRef findTable(StringRef database, StringRef name) {
  return database.split(("<table name=\"" + name + "\">").str())
      .second.split("<![CDATA[\n")
      .second.split("\n]]>")
      .first;
}

static Error readProfile(StringRef folder, VelaResult &result) {
  auto file = llvm::MemoryBuffer::getFile(folder + "/network_debug.xml");
  if (!file)
    return makeError("it wrote no debug database");
  StringRef database = (*file)->getBuffer();
  CsvTable sources(findTable(database, "source")),
      costs(findTable(database, "perf")),
      details(findTable(database, "perf_debug"));
  if (!sources.has("ext_key") || !costs.has("op_cycles") ||
      !costs.has("staging_usage"))
    return makeError("its debug database lacks the cost of each operation");

  DenseMap<int64_t, int64_t> tosaIndices, weightBytes;
  for (const Cells &row : sources.rows)
    tosaIndices[sources.get(row, "id")] = sources.get(row, "ext_key", -1);
  DenseMap<int64_t, StringRef> memories;
  for (const Cells &row : details.rows) {
    weightBytes[details.get(row, "id")] =
        details.get(row, "weight_total_bytes");
    memories[details.get(row, "id")] = details.getCell(row, "ofm_memory");
  }

  CsvTable optimised(findTable(database, "optimised")),
      queue(findTable(database, "queue"));
  DenseMap<int64_t, int64_t> sourceIds;
  for (const Cells &row : optimised.rows)
    sourceIds[optimised.get(row, "id")] = optimised.get(row, "source_id");
  for (const Cells &row : queue.rows)
    result.commandSources[queue.get(row, "offset")] = tosaIndices.lookup_or(
        sourceIds.lookup_or(queue.get(row, "optimised_id"), -1), -1);

  result.profile.reserve(costs.rows.size());
  for (const Cells &row : costs.rows)
    result.profile.push_back(
        {.tosaIndex = tosaIndices.lookup_or(costs.get(row, "source_id"), -1),
         .cycles = costs.get(row, "op_cycles"),
         .macs = costs.get(row, "mac_count"),
         .sramBytes = costs.get(row, "staging_usage"),
         .weightBytes = weightBytes.lookup(costs.get(row, "id")),
         .trafficCycles = costs.get(
             row, memories.lookup(costs.get(row, "id")).str() + "_ac")});
  return Error::success();
}

Expected<VelaResult> readResult(StringRef folder, bool withProfile) {
  VelaResult result;
  if (Error error = readProgram(folder, result.program))
    return error;
  if (Error error = readCost(folder, result.cost))
    return error;
  if (Error error =
          withProfile ? readProfile(folder, result) : Error::success())
    return error;
  return result;
}

} // namespace mlir::armedge
