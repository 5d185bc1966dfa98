// The C of the ops that run on the CPU, while it is being written.
//
// A tensor is a function from the number of an element to its value. So views
// and conversions take no memory, and a gather computes only what it picks.
// Only a *step* writes to the arena: it sorts, suppresses, calls the NPU, or
// stores a tensor that would else be computed too often.

#ifndef ARMEDGE_LIB_EXPORT_C_CPUCODE_H
#define ARMEDGE_LIB_EXPORT_C_CPUCODE_H

#include "C/Syntax.h"
#include "C/Workspace.h"
#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::armedge {

/// Code says what it needs by naming it: tensors, buffers and the functions of
/// Helpers.h. Only what a step needs is written.
class CpuCode {
public:
  /// An expression for an element of `value`, converted as the evaluator does.
  std::string read(Value value, const Twine &position, Type element);
  std::string read(Value value, const Twine &position, DType dtype);

  /// `expression`, which has `dtype`, as an element of the tensor type `type`.
  static std::string convert(const std::string &expression, DType dtype,
                             Type type);

  /// `body` holds the statements that return element `i`.
  void define(Value value, StringRef body);
  /// Says that `value` lies in `buffer`.
  void bind(Value value, size_t buffer);
  std::optional<size_t> findBuffer(Value value) const;

  /// The buffer is in use from the next step until the last that needs it.
  size_t addBuffer(int64_t bytes, std::optional<int64_t> offset = {});
  /// The macro that holds its offset.
  static std::string getOffset(size_t buffer);

  void addStep(const std::string &statements);
  /// Statements that fill `buffer` with `value`.
  std::string write(Value value, size_t buffer);
  /// Moves `value` to a new buffer.
  size_t store(Value value);
  /// Counts as a step that needs the `kept` buffers, and places all. Returns
  /// the arena's size.
  int64_t finish(ArrayRef<size_t> kept);

  std::string getDefinitions() const;

  std::vector<ArenaBuffer> buffers;
  std::string steps;
  /// Of the tables and the functions that are needed.
  int64_t tableBytes = 0, functionCount = 0;

private:
  struct Definition {
    std::string text;
    std::vector<size_t> needs;
    std::optional<size_t> buffer;
    int64_t tableBytes = 0;
    /// The last step that needed it.
    int64_t lastStep = -1;
  };

  void add(const std::string &name, const std::string &text, int64_t bytes = 0);
  std::vector<size_t> findNeeds(StringRef code, StringRef self = "");
  std::string readStored(Value value, const std::string &position,
                         const HostTensor &data);

  std::vector<Definition> definitions;
  llvm::StringMap<size_t> numbers;
  DenseMap<Value, std::string> functions;
  DenseMap<std::pair<Value, int>, std::string> tables;
  DenseMap<Value, size_t> homes;
  int64_t stepCount = 0;
};

/// Whether the C can hold `op`, which is on the CPU.
bool canWriteAsC(Operation *op);

/// The statements that return element `i` of the result of such an op, unless
/// it is a sort or a suppression.
std::string writeElement(CpuCode &code, Operation *op);

/// Defines the results of sorts and suppressions.
class RankingWriter {
public:
  explicit RankingWriter(CpuCode &code) : code(code) {}

  void write(SortOp op);
  void write(NmsOp op);

private:
  CpuCode &code;
  /// The buffer with the order of each sort that has been done.
  DenseMap<Operation *, size_t> orders;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_CPUCODE_H
