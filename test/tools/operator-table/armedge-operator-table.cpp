// Prints docs/operators.md: the importer's tables, and what each target makes
// of the graphs in probes.txt.

#include "Probe.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Import/Import.h"
#include "armedge/Pipelines/Pipelines.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::armedge;
namespace cl = llvm::cl;

namespace {
struct Column {
  StringRef title;
  StringRef target;
};

constexpr Column kColumns[] = {{"U55, U65", "ethos-u55-128"},
                               {"U85", "ethos-u85-256"},
                               {"Integer TOSA", "tosa-1.0+int"},
                               {"Float TOSA", "tosa-1.0+fp"}};

/// They become constants or vanish before a target has a say.
constexpr StringRef kRemovedOps[] = {
    "alias", "arange",  "assert",   "clone",    "eye",
    "full",  "literal", "linspace", "sym_size", "to_copy"};
/// They are the compiler's own.
constexpr StringRef kInternalOps[] = {"dequantize", "observe",  "opaque",
                                      "parameter",  "quantize", "requantize",
                                      "yield"};

/// What the targets say to one probe.
struct Answers {
  std::string cells;
  SmallVector<std::string> reasons;
};

class Tables {
public:
  Tables(MLIRContext &context, StringRef samplesPath)
      : context(context), samplesPath(samplesPath) {}

  void readLine(StringRef line);
  void checkCompleteness() const;

  std::string ops;
  std::string limits;

private:
  Answers ask(StringRef op) const;
  void addRows(StringRef kinds, StringRef description, StringRef op);
  template <typename Kind>
  void checkKinds(StringRef op) const;
  void checkProbed(const Twine &name) const;

  MLIRContext &context;
  StringRef samplesPath;
  std::string aliases;
  bool isAtLimits = false;
  llvm::StringSet<> probed;
};
} // namespace

static llvm::ExitOnError exitAbout(const Twine &subject) {
  return {("error: " + subject + ": ").str()};
}

template <typename Range>
static std::string formatNames(const Range &names) {
  return "`" + llvm::join(std::begin(names), std::end(names), "`, `") + "`";
}

static std::string replace(StringRef text, StringRef from, StringRef to) {
  return llvm::join(llvm::split(text, from), to);
}

Answers Tables::ask(StringRef op) const {
  const llvm::ExitOnError exitOnError = exitAbout(op);
  Probe probe = exitOnError(Probe::parse(op, aliases, context));
  exitOnError(probe.writeSamples(samplesPath));

  Answers answers;
  auto runs = [&](StringRef target, StringRef scheme) {
    std::string reason =
        replace(exitOnError(probe.findRefusal(target, scheme, samplesPath)),
                target, "the target");
    if (!reason.empty() && !llvm::is_contained(answers.reasons, reason))
      answers.reasons.push_back(reason);
    return reason.empty();
  };
  for (const Column &column : kColumns) {
    bool narrow = runs(column.target, "");
    bool wide = exitOnError(findTarget(column.target)).isQuantized()
                    ? runs(column.target, "a16w8")
                    : narrow;
    answers.cells += narrow ? (wide ? " yes |" : " int8 only |")
                            : (wide ? " a16w8 only |" : " **no** |");
  }
  return answers;
}

/// Kinds with the same answers share a row.
void Tables::addRows(StringRef kinds, StringRef description, StringRef op) {
  StringRef name = op.split(' ').first;
  llvm::MapVector<std::string, SmallVector<StringRef>,
                  llvm::StringMap<unsigned>>
      rows;
  for (StringRef kind : llvm::split(kinds, ' ')) {
    Answers answers = ask(replace(op, "KIND", kind));
    if (isAtLimits && answers.reasons.empty())
      exitAbout(op)(makeError("this is no limit any more"));
    rows[answers.cells + " " + llvm::join(answers.reasons, "<br>")].push_back(
        kind);
    probed.insert(name);
    probed.insert((name + " " + kind).str());
  }
  for (const auto &[answers, sharing] : rows)
    (isAtLimits ? limits : ops) += llvm::formatv(
        "| **`{0}`**{1} | {2} |{3} |\n", name,
        kinds.empty() ? "" : " " + formatNames(sharing), description, answers);
}

void Tables::readLine(StringRef line) {
  if (line.starts_with("!")) {
    aliases += line.str() + "\n";
  } else if (line == "[limits]") {
    isAtLimits = true;
  } else {
    auto [kinds, rest] = line.split('|');
    auto [description, op] = rest.split('|');
    addRows(kinds.trim(), description.trim(), op.trim());
  }
}

void Tables::checkProbed(const Twine &name) const {
  if (!probed.contains(name.str()))
    exitAbout(name)(makeError("it needs a line in probes.txt"));
}

template <typename Kind>
void Tables::checkKinds(StringRef op) const {
  for (uint32_t kind = 0; !stringifyEnum(Kind(kind)).empty(); ++kind)
    checkProbed(op + " " + stringifyEnum(Kind(kind)));
}

void Tables::checkCompleteness() const {
  for (RegisteredOperationName op :
       context.getRegisteredOperationsByDialect("armedge"))
    if (StringRef name = op.stripDialect();
        !llvm::is_contained(kRemovedOps, name) &&
        !llvm::is_contained(kInternalOps, name))
      checkProbed(name);
  checkKinds<UnaryKind>("unary");
  checkKinds<BinaryKind>("binary");
  checkKinds<ReduceKind>("reduce");
  checkKinds<PoolKind>("pool");
  checkKinds<PoolKind>("adaptive_pool");
  checkKinds<PadMode>("pad");
  checkKinds<ResizeMode>("resize");
}

static std::string getTableHead(StringRef second) {
  std::string titles = ("| Op | " + second + " |").str(), rule = "|---|---|";
  for (const Column &column : kColumns) {
    titles += (" " + column.title + " |").str();
    rule += "---|";
  }
  return titles + " Why not |\n" + rule + "---|\n";
}

static std::string getImportTable(ArrayRef<OperatorFamily> families) {
  std::string table = "| Family | Operators |\n|---|---|\n";
  for (const OperatorFamily &family : families)
    table += llvm::formatv("| {0} | {1} |\n", family.title,
                           formatNames(family.names));
  return table;
}

static constexpr char kPage[] = R"(# Operators

The importer builds each of PyTorch's operators from a few [ops of the dialect](dialect.md). A layer is on the NPU if the
target runs all of its ops. To find out for a whole model, compile it with `--require-npu`.

## What is imported

A name stands for its overloads, its form that works in place (`add_`) and its copying form (`permute_copy`). `torch.cond`
and `torch.while_loop` are imported too. Any other operator, or an argument that armedge cannot follow, is an error that
names the layer; see [adding an operator](adding-an-operator.md).

{0}
## From ONNX

Beside these, `If`, `Loop`, `Scan` and a file's own functions are imported. [Importing from ONNX](onnx.md) has the limits.

{6}
## What each target runs

Each cell is the result of compiling a small graph of that op down to validated TOSA, with `int8` and with `a16w8`. "Yes"
includes ops that the hardware lacks, and that armedge rewrites into others. After a "no", the model is split and the op
runs on the CPU.

{1}{2}
These become constants or are removed, for every target: {3}.

[Integers, indexing and control flow](integers.md) tells what these cost, and when `topk` needs no `sort`.

## Limits

Strides, dilations, padding and pools that exceed the hardware's bounds are rewritten. These graphs show the bounds that
remain, each with the compiler's message.

{4}{5})";

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::opt<std::string> probesPath(cl::Positional, cl::Required,
                                  cl::desc("<probes.txt>"));
  cl::opt<std::string> samplesPath(cl::Positional, cl::Required,
                                   cl::desc("<scratch .npz file>"));
  cl::ParseCommandLineOptions(argc, argv);
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadDialect<ArmEdgeDialect>();

  auto file = exitAbout(probesPath)(
      llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(probesPath)));
  Tables tables(context, samplesPath);
  for (llvm::line_iterator line(*file, /*SkipBlanks=*/true, '#');
       !line.is_at_end(); ++line)
    tables.readLine(*line);
  tables.checkCompleteness();

  llvm::outs() << llvm::formatv(
      kPage, getImportTable(listOperatorFamilies()), getTableHead("Form"),
      tables.ops, formatNames(kRemovedOps), getTableHead("Example"),
      tables.limits, getImportTable(listOnnxOperatorFamilies()));
}
