#include "Bundle.h"
#include "armedge/Support/Json.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Endian.h"

#include <random>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace mlir::armedge::fuzz {

namespace json = llvm::json;

static void mutateBytes(std::string &bytes) {
  size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()), size,
                                bytes.size()));
}

namespace {
class Mutator {
public:
  explicit Mutator(unsigned seed) : generator(seed) {}

  void mutateBundle(std::vector<Member> &members);

private:
  /// A value, and the key of the nearest object around it.
  struct Node {
    StringRef key;
    json::Value *value;
  };

  size_t below(size_t limit) { return generator() % limit; }
  template <typename Range>
  auto &pick(Range &&range) {
    return *std::next(std::begin(range), below(std::size(range)));
  }

  void collect(StringRef key, json::Value &value);
  int64_t changeInteger(int64_t value);
  void changeArray(json::Array &array);
  void change(json::Value &value);
  void mutateJson(json::Value &root);
  void mutateWords(std::string &bytes);

  std::mt19937 generator;
  std::vector<Node> nodes;
};
} // namespace

void Mutator::collect(StringRef key, json::Value &value) {
  // The arguments of operators lead to the most code.
  bool isArgument = key == "arg" || key == "target" || key.starts_with("as_");
  nodes.insert(nodes.end(), isArgument ? 4 : 1, {key, &value});
  if (json::Array *array = value.getAsArray())
    for (json::Value &element : *array)
      collect(key, element);
  if (json::Object *object = value.getAsObject())
    for (auto &[name, element] : *object)
      collect(name, element);
}

int64_t Mutator::changeInteger(int64_t value) {
  uint64_t nearby = below(5) - 2;
  switch (below(4)) {
  case 0:
    return value + nearby;
  case 1:
    return int64_t(below(14)) - 5;
  case 2:
    return (uint64_t(1) << 63) + nearby;
  default:
    return ((uint64_t(1) << below(63)) + nearby) * (below(4) ? 1 : -1ULL);
  }
}

void Mutator::changeArray(json::Array &array) {
  if (array.empty() || below(8) == 0) {
    array = array.empty() ? json::Array{1} : json::Array();
  } else if (size_t kind = below(3); kind == 0) {
    array.erase(array.begin() + below(array.size()));
  } else if (kind == 1) {
    array.push_back(json::Value(pick(array)));
  } else {
    std::swap(pick(array), pick(array));
  }
}

void Mutator::change(json::Value &value) {
  static constexpr double kReals[] = {0, -1, 0.5, 1e-45, 1e19, -1e39, 1e308};
  json::Object *object = value.getAsObject();
  if (std::optional<bool> flag = value.getAsBoolean()) {
    value = !*flag;
  } else if (value.getAsNumber()) {
    std::optional<int64_t> integer = value.getAsInteger();
    value = integer && below(8) ? json::Value(changeInteger(*integer))
                                : json::Value(pick(kReals));
  } else if (std::optional<StringRef> text = value.getAsString()) {
    std::string bytes = text->str();
    mutateBytes(bytes);
    value = json::isUTF8(bytes) ? bytes : json::fixUTF8(bytes);
  } else if (json::Array *array = value.getAsArray()) {
    changeArray(*array);
  } else if (object && !object->empty()) {
    object->erase(std::string(pick(*object).first.str()));
  } else {
    value = changeInteger(0);
  }
}

void Mutator::mutateJson(json::Value &root) {
  // What earlier inputs held under each key: this is how one model's operators
  // and arguments get into another.
  static llvm::StringMap<std::vector<json::Value>> seen;
  constexpr size_t kMaxSeen = 400;
  collect("", root);
  for (int count = 0; count < 4; ++count) {
    auto [key, value] = pick(nodes);
    if (!llvm::is_contained({"", "graph_module", "graph", "nodes"}, key)) {
      std::vector<json::Value> &values = seen[key];
      (values.size() < kMaxSeen ? values.emplace_back(nullptr) : pick(values)) =
          *value;
    }
  }

  auto [key, value] = pick(nodes);
  size_t kind = below(8);
  if (kind < 2 && !seen[key].empty()) {
    *value = pick(seen[key]);
  } else if (kind == 2) {
    llvm::erase_if(nodes, [&](Node node) { return node.key != key; });
    *value = json::Value(*pick(nodes).value);
  } else {
    change(*value);
  }
}

/// Commands and weights are found by their offsets, so nothing may move.
void Mutator::mutateWords(std::string &bytes) {
  using namespace llvm::support::endian;
  size_t words = bytes.size() / 4;
  char *word = &bytes[4 * below(words)], *half = word + 2 * below(2);
  switch (below(6)) {
  case 0:
    write32le(word, read32le(word) ^ 1U << below(32));
    break;
  case 1:
    write16le(half, changeInteger(read16le(half)));
    break;
  case 2:
    write32le(word, changeInteger(read32le(word)));
    break;
  case 3:
    write32le(word, read32le(&bytes[4 * below(words)]));
    break;
  default:
    // The upper half of a command is its parameter.
    write16le(word + 2, below(2) ? read16le(word + 2) ^ 1U << below(16)
                                 : changeInteger(read16le(word + 2)));
  }
}

void Mutator::mutateBundle(std::vector<Member> &members) {
  std::vector<Member *> candidates;
  for (Member &member : members) {
    StringRef name = member.name;
    // MLIR's reader of bytecode trusts its input; a checksum guards it.
    size_t weight = name.ends_with(".mlirbc")      ? 0
                    : name.ends_with("model.json") ? 16 * members.size()
                    : name.ends_with(".json")      ? members.size()
                    : name == "payload"            ? 3 * members.size()
                    : name.ends_with(".tosa")      ? 8 * members.size()
                                                   : 1;
    candidates.insert(candidates.end(), weight, &member);
  }
  if (candidates.empty())
    return;
  if (below(100) == 0) {
    members.erase(members.begin() + below(members.size()));
    return;
  }
  Member &member = *pick(candidates);
  if (llvm::is_contained({"payload", "constants", "areas"}, member.name) &&
      member.bytes.size() >= 4 && below(20))
    return mutateWords(member.bytes);
  std::optional<json::Value> root =
      llvm::expectedToOptional(parseJson(member.bytes));
  if (!root || below(50) == 0) {
    mutateBytes(below(50) ? member.bytes : member.name);
    return;
  }
  mutateJson(*root);
  member.bytes = llvm::formatv("{0}", *root);
}

std::string mutate(StringRef input, unsigned seed) {
  std::vector<Member> members = splitBundle(input);
  if (members.empty()) {
    std::string bytes = input.str();
    mutateBytes(bytes);
    return bytes;
  }
  Mutator(seed).mutateBundle(members);
  return joinBundle(members);
}

} // namespace mlir::armedge::fuzz
