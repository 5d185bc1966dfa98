#include "VelaOutput.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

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
/// The database is XML in which each table is a block of CSV.
class Table {
public:
  Table(StringRef database, StringRef name) {
    StringRef text = database.split(("<table name=\"" + name + "\">").str())
                         .second.split("<![CDATA[\n")
                         .second.split("\n]]>")
                         .first;
    auto [first, body] = text.split('\n');
    header = splitRow(first);
    for (StringRef line : llvm::split(body, '\n'))
      if (!line.empty())
        rows.push_back(splitRow(line));
  }

  bool has(StringRef column) const {
    return llvm::is_contained(header, column);
  }

  int64_t get(const Cells &row, StringRef column, int64_t absent = 0) const {
    size_t index = llvm::find(header, column) - header.begin();
    int64_t value = 0;
    bool isNumber = index < std::min(header.size(), row.size()) &&
                    !row[index].getAsInteger(10, value);
    return isNumber ? value : absent;
  }

  std::vector<Cells> rows;

private:
  Cells header;
};
} // namespace

Error readProfile(const Twine &path, VelaResult &result) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return makeError("it wrote no debug database");
  StringRef database = (*file)->getBuffer();
  Table sources(database, "source"), costs(database, "perf"),
      details(database, "perf_debug");
  if (!sources.has("ext_key") || !costs.has("op_cycles") ||
      !costs.has("staging_usage"))
    return makeError("its debug database lacks the cost of each operation");

  DenseMap<int64_t, int64_t> tosaIndices, weightBytes;
  for (const Cells &row : sources.rows)
    tosaIndices[sources.get(row, "id")] = sources.get(row, "ext_key", -1);
  for (const Cells &row : details.rows)
    weightBytes[details.get(row, "id")] =
        details.get(row, "weight_total_bytes");

  Table optimised(database, "optimised"), queue(database, "queue");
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
         .weightBytes = weightBytes.lookup(costs.get(row, "id"))});
  return Error::success();
}

} // namespace mlir::armedge
