#include "CommandLine.h"

#include "armedge/Support/Progress.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

static constexpr unsigned kMaxThreads = 1024;

static bool isOperand(const Flag &flag) { return !flag.name.starts_with("-"); }

static const Flag *findFlag(ArrayRef<Flag> flags, StringRef name) {
  for (const Flag &flag : flags.drop_while(isOperand))
    if (!name.empty() && (flag.name == name || flag.shortName == name))
      return &flag;
  return nullptr;
}

static Error store(const Flag &flag, StringRef value) {
  if (auto *const *text = std::get_if<std::string *>(&flag.destination)) {
    **text = value;
  } else if (auto *const *number = std::get_if<unsigned *>(&flag.destination)) {
    if (value.getAsInteger(10, **number) || **number == 0)
      return makeError("{0} takes a whole number above 0, but got '{1}'",
                       flag.name, value);
  } else {
    std::get<std::vector<std::string> *>(flag.destination)->emplace_back(value);
  }
  return Error::success();
}

Error Invocation::require(const std::string &value, StringRef name) const {
  if (!value.empty())
    return Error::success();
  return makeError("{0} is missing; the usage is `armedge {1} {2}`", name,
                   command.name, command.usage);
}

Error Invocation::storeAll(ArrayRef<Flag> flags) const {
  ArrayRef<StringRef> rest = arguments;
  ArrayRef<Flag> operands = flags.take_while(isOperand);
  bool flagsEnded = false;
  while (!rest.empty()) {
    StringRef argument = rest.consume_front();
    if (!flagsEnded && argument == "--") {
      flagsEnded = true;
      continue;
    }
    if (flagsEnded || argument == "-" || !argument.starts_with("-")) {
      if (operands.empty())
        return makeError("'{0}' is one argument too many; the usage is "
                         "`armedge {1} {2}`",
                         argument, command.name, command.usage);
      if (Error error = store(operands.front(), argument))
        return error;
      if (!std::holds_alternative<std::vector<std::string> *>(
              operands.front().destination))
        operands.consume_front();
      continue;
    }

    auto [name, value] = argument.split('=');
    const Flag *flag = findFlag(flags, name);
    if (!flag) {
      std::vector<std::string> names;
      // The dashes would make any two flags look alike.
      for (const Flag &known : flags.drop_while(isOperand))
        names.push_back(known.name.ltrim('-').str());
      return makeError("unknown flag '{0}'{1}; see `armedge {2} --help`", name,
                       suggestName(name.ltrim('-'), names, "--"), command.name);
    }
    if (auto *const *isSet = std::get_if<bool *>(&flag->destination)) {
      if (name != argument)
        return makeError("{0} takes no value", name);
      **isSet = true;
      continue;
    }
    if (name == argument && !rest.empty()) {
      StringRef next = rest.consume_front();
      if (next.starts_with("--") || findFlag(flags, next))
        return makeError("{0} needs a value, as in {0}={1}, but '{2}' looks "
                         "like a flag",
                         name, flag->valueName, next);
      value = next;
    }
    if (value.empty())
      return makeError("{0} needs a value, as in {0}={1}", name,
                       flag->valueName);
    if (Error error = store(*flag, value))
      return error;
  }
  return Error::success();
}

static void printCommandHelp(const Command &command, ArrayRef<Flag> flags) {
  llvm::outs() << command.summary << "\n\nUsage: armedge " << command.name
               << " " << command.usage << "\n\n";
  for (const Flag &flag : flags) {
    std::string label = (flag.name + " " + flag.valueName).str();
    if (!flag.shortName.empty())
      label.insert(0, flag.shortName.str() + ", ");
    for (StringRef line : llvm::split(flag.help, '\n'))
      llvm::outs() << llvm::formatv("  {0,-28} {1}\n", std::exchange(label, ""),
                                    line);
  }
  llvm::outs() << "\nExamples:\n" << command.examples;
}

Error Invocation::parse(std::vector<Flag> flags) {
  unsigned threads = 0;
  llvm::append_values(
      flags,
      Flag{"--threads", "N", &threads, "Use N threads (default: all cores)"},
      Flag{"--quiet", "", &quiet, "Print no progress, notes or compile summary",
           "-q"},
      Flag{"--help", "", &wantsHelp, "Print this help", "-h"});

  Error error = storeAll(flags);
  // People add --help to the very line that was refused.
  wantsHelp |=
      error && (arguments.back() == "--help" || arguments.back() == "-h");
  if (wantsHelp) {
    llvm::consumeError(std::move(error));
    printCommandHelp(command, flags);
    return llvm::make_error<Stopped>();
  }
  llvm::parallel::strategy =
      llvm::hardware_concurrency(std::min(threads, kMaxThreads));
  Progress::setEnabled(!quiet);
  return error;
}

LogicalResult Command::execute(ArrayRef<StringRef> arguments) const {
  Invocation call(*this, arguments);
  std::string output;
  Error error = run(call).moveInto(output);
  bool hasFailed = error && !call.wantsHelp;
  std::ignore = call.messages.check(
      llvm::handleErrors(std::move(error), [](const Stopped &) {}));
  for (const Message &message : call.messages.getAll()) {
    hasFailed |= message.severity == DiagnosticSeverity::Error;
    if (!call.quiet || message.severity != DiagnosticSeverity::Remark)
      llvm::errs() << message.format() << "\n";
  }
  llvm::outs() << output;
  return failure(hasFailed);
}

} // namespace mlir::armedge
