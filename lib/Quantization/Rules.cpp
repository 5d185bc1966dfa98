#include "armedge/Quantization/Rules.h"
#include "armedge/Support/Json.h"
#include "armedge/Support/TextFile.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static constexpr StringLiteral kSpaces = " \t";
static constexpr StringLiteral kPunctuation = " \t\r\n,=;#\"";
static constexpr StringLiteral kSelectorNames[] = {
    "global", "module-type", "module",       "node",     "operator",
    "weight", "io",          "equalization", "rounding", "outliers"};

static StringRef getMethodName(Rule::Selector selector, bool isStrong) {
  if (!isStrong)
    return "plain";
  if (selector == Rule::Selector::Outliers)
    return "apart";
  return selector == Rule::Selector::Rounding ? "compensated" : "strong";
}

StringRef getSelectorName(Rule::Selector selector) {
  return kSelectorNames[size_t(selector)];
}

std::string Rule::str() const {
  std::string text = getSelectorName(selector).str();
  for (const std::string &name : names) {
    bool isBare = !name.empty() &&
                  name.find_first_of(kPunctuation) == name.npos &&
                  name.find('\0') == name.npos;
    text +=
        " " +
        (isBare ? name : llvm::formatv("{0}", llvm::json::Value(name)).str());
  }
  return text + " = " +
         (choosesMethod() ? getMethodName(selector, isStrong).str()
                          : scheme.str());
}

/// Takes a bare word or a JSON string off the front of `line`.
static Expected<std::string> takeName(StringRef &line) {
  if (!line.starts_with('"')) {
    StringRef name = line.substr(0, line.find_first_of(kPunctuation));
    line = line.drop_front(name.size());
    return name.str();
  }
  size_t end = 1;
  while (end < line.size() && line[end] != '"')
    end += line[end] == '\\' ? 2 : 1;
  StringRef quoted = line.take_front(end + 1);
  line = line.drop_front(quoted.size());
  Expected<llvm::json::Value> name = parseJson(quoted);
  if (name)
    return name->getAsString()->str();
  llvm::consumeError(name.takeError());
  return makeError("{0} is not a JSON string; close its quotes, and double any "
                   "backslash",
                   quoted);
}

static bool isAtEndOfRule(StringRef line) {
  return line.empty() || line.front() == ';' || line.front() == '#';
}

/// Reads what follows the selector of a rule that chooses a method.
static Expected<Rule> takeMethod(Rule rule, StringRef &line) {
  StringRef rest = line.substr(0, line.find_first_of(";#"));
  line = line.drop_front(rest.size());
  rest = rest.trim();
  if (rest.consume_front("="))
    for (bool isStrong : {false, true})
      if (rest.trim().equals_insensitive(
              getMethodName(rule.selector, isStrong))) {
        rule.isStrong = isStrong;
        return rule;
      }
  return makeError("'{0}' holds for the whole model; write '{0} = plain' or "
                   "'{0} = {1}'",
                   getSelectorName(rule.selector),
                   getMethodName(rule.selector, /*isStrong=*/true));
}

static Expected<Rule> takeRule(StringRef &line) {
  StringRef word = line.substr(0, line.find_first_of(kPunctuation));
  const auto *selector = llvm::find(kSelectorNames, word.lower());
  if (selector == std::end(kSelectorNames))
    return makeError("expected a rule such as 'module head = a16w8', but got "
                     "'{0}'; a rule starts with one of {1}",
                     line.take_front(60),
                     llvm::join(ArrayRef(kSelectorNames), ", "));
  Rule rule{.selector = Rule::Selector(selector - kSelectorNames)};
  line = line.drop_front(word.size());
  if (rule.choosesMethod())
    return takeMethod(rule, line);

  while (!(line = line.ltrim(" \t,")).consume_front("=")) {
    if (isAtEndOfRule(line))
      return makeError("the rule has no scheme; end it with '= int8' or the "
                       "like");
    if (Error error = takeName(line).moveInto(rule.names.emplace_back()))
      return error;
  }
  if (rule.selector == Rule::Selector::Global && !rule.names.empty())
    return makeError("'global' takes no names; write 'global = SCHEME'");
  if (rule.selector != Rule::Selector::Global &&
      rule.selector != Rule::Selector::Io && rule.names.empty())
    return makeError("'{0}' needs a name; write '{0} NAME = SCHEME'", word);

  StringRef scheme = line.substr(0, line.find_first_of(";#"));
  line = line.drop_front(scheme.size());
  if (Error error = Scheme::parse(scheme).moveInto(rule.scheme))
    return error;
  return rule;
}

Expected<std::vector<Rule>> parseRules(StringRef text, StringRef source) {
  std::vector<Rule> rules;
  for (size_t number = 1; !text.empty(); ++number) {
    StringRef line = text.substr(0, text.find_first_of("\r\n"));
    text = text.drop_front(line.size());
    if (!text.consume_front("\r\n"))
      text = text.substr(1);

    std::string origin = llvm::formatv("{0}:{1}", source, number);
    if (!llvm::json::isUTF8(line) || line.contains('\0'))
      return makeError("{0}: this is not UTF-8 text; save the file as UTF-8",
                       origin);
    while (!(line = line.ltrim(kSpaces)).empty() && line.front() != '#') {
      if (line.consume_front(";"))
        continue;
      Expected<Rule> rule = takeRule(line);
      if (!rule)
        return makeError("{0}: {1}", origin, toString(rule.takeError()));
      rule->origin = origin;
      rules.push_back(std::move(*rule));
    }
  }
  return rules;
}

Expected<std::vector<Rule>> gatherRules(StringRef path, ArrayRef<Rule> more,
                                        StringRef scheme) {
  std::vector<Rule> rules;
  if (!path.empty()) {
    Expected<std::string> text = readTextFile(path, "the rule file");
    if (!text)
      return text.takeError();
    if (Error error = parseRules(*text, path).moveInto(rules))
      return error;
  }
  llvm::append_range(rules, more);
  if (!scheme.empty())
    if (Error error =
            Scheme::parse(scheme).moveInto(rules.emplace_back().scheme))
      return error;
  return rules;
}

} // namespace mlir::armedge
