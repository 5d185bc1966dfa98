// How the ops, attributes and types of the TOSA dialect appear in a TOSA file.
//
// Only the flatbuffer layer of Arm's serialization library is used, because
// its handler classes print to the terminal and trust what they read.

#ifndef ARMEDGE_LIB_TOSAFILE_SCHEMA_H
#define ARMEDGE_LIB_TOSAFILE_SCHEMA_H

#include "armedge/Support/HostTensor.h"
#include "mlir/IR/BuiltinTypes.h"

#include <tosa_serialization_lib/tosa_generated.h>

namespace mlir::armedge::tosa_file {

namespace fb = ::tosa;

enum class FieldKind {
  Bool,
  I32,
  I32Array,
  /// 64 bits wide in the dialect and 32 in the file.
  I64Array,
  /// One value of the first operand's element type.
  Element,
  ElementType,
  NanMode,
  ResizeMode,
  RoundingMode,
};

/// An attribute of an op, and its place in the operator's attribute table.
struct Field {
  StringRef name;
  FieldKind kind;
  flatbuffers::voffset_t slot;
};

struct OperatorSchema {
  std::string name;
  fb::Op op;
  fb::Attribute table;
  SmallVector<Field, 0> fields;
};

/// Null for an operator that armedge does not handle.
const OperatorSchema *findSchema(StringRef name);
const OperatorSchema *findSchema(fb::Op op);

/// These give `DType_UNKNOWN` or null for a type that armedge does not handle.
fb::DType toFileType(Type element);
Type fromFileType(fb::DType type, MLIRContext *context);
std::optional<DType> toHostType(Type element);

/// The bits that an element takes in a file.
unsigned getStoredBits(Type element);

} // namespace mlir::armedge::tosa_file

#endif // ARMEDGE_LIB_TOSAFILE_SCHEMA_H
