// The parts of torch.export's serialized program that the importer needs.

#ifndef ARMEDGE_IMPORT_ARCHIVE_SCHEMA_H
#define ARMEDGE_IMPORT_ARCHIVE_SCHEMA_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

namespace mlir::armedge::pt2 {

/// The values are the file's.
enum class ScalarType : int64_t {
  UInt8 = 1,
  Int8 = 2,
  Int16 = 3,
  Int32 = 4,
  Int64 = 5,
  Float16 = 6,
  Float32 = 7,
  Float64 = 8,
  Complex32 = 9,
  Complex64 = 10,
  Complex128 = 11,
  Bool = 12,
  BFloat16 = 13,
};

/// How armedge holds such elements, if it can. Every float is F32, and so is
/// each part of a complex number.
std::optional<DType> getDType(ScalarType type);

struct TensorMeta {
  ScalarType scalarType;
  /// A symbolic size is dynamic.
  Shape shape;
  /// These three are as in the example that the model was exported with. What
  /// depends on data counts as 2.
  Shape exampleShape;
  Shape strides;
  int64_t offset;
  bool requiresGrad;
  bool isStrided;
  std::string device;
};

struct Graph;

struct Argument {
  enum class Kind {
    None,
    Tensor,
    SymInt,
    SymFloat,
    SymBool,
    Int,
    Float,
    Bool,
    Complex,
    String,
    List,
    Graph,
    Other,
  };

  /// Whether `text` names a value of the graph.
  bool isReference() const {
    return kind >= Kind::Tensor && kind <= Kind::SymBool;
  }
  bool isNumber() const { return kind >= Kind::Int && kind <= Kind::Bool; }
  /// Whether this is an integer that `real` holds only roughly.
  bool isInexactAsReal() const {
    return kind == Kind::Int && (real >= 0x1p63 || int64_t(real) != integer);
  }

  /// Appends this argument, or for a list everything in it.
  void flatten(SmallVectorImpl<const Argument *> &leaves) const;

  Kind kind = Kind::None;
  /// The parameter of the operator that takes this argument.
  std::string name;
  std::string text;
  /// This also holds bools and enumerations.
  int64_t integer = 0;
  /// This holds every number, integers too.
  double real = 0;
  double imaginary = 0;
  std::vector<Argument> items;
  std::shared_ptr<const Graph> graph;
};

SmallVector<const Argument *> flatten(ArrayRef<Argument> arguments);

struct Node {
  std::string name;
  /// Such as "aten.conv2d.default".
  std::string target;
  /// The arguments in the order of the operator's schema, without those at
  /// their default.
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::string stackTrace;
  std::string moduleStack;
  /// It computes with complex numbers, each of which is a list of its two
  /// parts.
  bool isComplex = false;
};

struct Graph {
  /// Returns null unless `argument` is a tensor.
  const TensorMeta *findMeta(const Argument &argument) const;

  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<Node> nodes;
  llvm::StringMap<TensorMeta> tensors;
};

/// What an input or output of the outermost graph stands for.
struct Port {
  enum class Kind {
    User,
    Stored,
    /// An output: the new value of the input that `target` names.
    StoredMutation,
    UserMutation,
    Ignored,
  };

  Kind kind;
  std::string target;
  /// What a stored tensor is to the model.
  ParameterKind origin;
  /// The key or field that holds a user's output, if any.
  std::string givenName;
};

struct Program {
  Graph graph;
  /// The graph has one of these for each input, and one for each output.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Where a stored tensor lies in the archive.
struct Payload {
  /// Tied weights agree in all of file, type, offset, shape and strides.
  using View = std::tuple<StringRef, ScalarType, int64_t, Shape, Shape>;
  View getView() const {
    return {path, meta.scalarType, meta.offset, meta.exampleShape,
            meta.strides};
  }

  std::string path;
  bool isPickled;
  TensorMeta meta;
  /// This is the second part of a complex tensor.
  bool isImaginary = false;
};

Expected<Program> readProgram(const llvm::json::Value &json);

/// Adds the entries of a configuration that lies in `folder`.
Error readPayloads(const llvm::json::Value &json, StringRef folder,
                   llvm::StringMap<Payload> &payloads);

} // namespace mlir::armedge::pt2

#endif // ARMEDGE_IMPORT_ARCHIVE_SCHEMA_H
