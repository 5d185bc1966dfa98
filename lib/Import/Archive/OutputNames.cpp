#include "Archive/OutputNames.h"
#include "armedge/Support/Json.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge::pt2 {

namespace json = llvm::json;

static constexpr size_t kLongestName = 64;

// What is missing or mistyped reads as null, or as empty.

static const json::Value &getMember(const json::Value &value, StringRef key) {
  static const json::Value null(nullptr);
  const json::Object *object = value.getAsObject();
  const json::Value *member = object ? object->get(key) : nullptr;
  return member ? *member : null;
}

static ArrayRef<json::Value> getItems(const json::Value &value) {
  const json::Array *array = value.getAsArray();
  return array ? ArrayRef(array->data(), array->size())
               : ArrayRef<json::Value>();
}

/// PyTorch nests documents as strings.
static json::Value parseNested(const json::Value &value) {
  return llvm::expectedToOptional(parseJson(value.getAsString().value_or("")))
      .value_or(nullptr);
}

/// The keys or fields of a node of the tree, if its type has any.
static json::Value readKeys(const json::Value &node,
                            const json::Value &namedTuples) {
  StringRef type = getMember(node, "type").getAsString().value_or("");
  const json::Value &context = getMember(node, "context");
  if (type == "collections.namedtuple")
    return getMember(getMember(namedTuples, context.getAsString().value_or("")),
                     "field_names");
  if (type == "collections.defaultdict")
    return getMember(context, "dict_context");
  json::Value keys = parseNested(context);
  // A dataclass lists the fields that are set, and then those that are None.
  bool isDict = type == "builtins.dict" || type == "collections.OrderedDict";
  if (ArrayRef<json::Value> lists = getItems(keys);
      !isDict && lists.size() == 2 && lists.front().getAsArray())
    return lists.front();
  return keys;
}

/// The result is empty for a key that has neither letters nor digits.
static std::string spellKey(const json::Value &key) {
  if (std::optional<int64_t> number = key.getAsInteger();
      number && *number >= 0)
    return std::to_string(*number);
  std::string text = key.getAsString().value_or("").str();
  std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), '_');
  return llvm::any_of(text, llvm::isAlnum) ? text : "";
}

static void nameLeaves(const json::Value &node, const std::string &name,
                       const json::Value &namedTuples,
                       std::vector<std::string> &names) {
  if (getMember(node, "type").getAsNull()) {
    names.push_back(name);
    return;
  }
  ArrayRef<json::Value> children = getItems(getMember(node, "children_spec"));
  if (children.empty())
    return;
  json::Value keyList = readKeys(node, namedTuples);
  ArrayRef<json::Value> keys = getItems(keyList);
  for (auto [index, child] : llvm::enumerate(children)) {
    std::string part =
        keys.size() == children.size() ? spellKey(keys[index]) : "";
    if (!name.empty())
      part = (Twine(name) + "_" + (part.empty() ? std::to_string(index) : part))
                 .str();
    nameLeaves(child, part.substr(0, kLongestName), namedTuples, names);
  }
}

std::vector<std::string> readOutputNames(const json::Value &program) {
  const json::Value &module = getMember(program, "graph_module");
  ArrayRef<json::Value> calls =
      getItems(getMember(module, "module_call_graph"));
  if (calls.empty())
    return {};
  json::Value spec =
      parseNested(getMember(getMember(calls.front(), "signature"), "out_spec"));
  std::vector<std::string> names;
  // The tree follows the version of its format.
  if (getItems(spec).size() == 2)
    nameLeaves(getItems(spec).back(), "",
               getMember(module, "treespec_namedtuple_fields"), names);
  return names;
}

} // namespace mlir::armedge::pt2
