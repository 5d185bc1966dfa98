// Commands and their flags. llvm::cl is not used: its one registry already
// holds the hundreds of options of the shared LLVM, and it words its own
// errors.

#ifndef ARMEDGE_TOOLS_ARMEDGE_COMMANDLINE_H
#define ARMEDGE_TOOLS_ARMEDGE_COMMANDLINE_H

#include "armedge/Support/Messages.h"

#include <variant>

namespace mlir::armedge {

struct Flag {
  /// A flag with a list may be repeated, and one with a bool takes no value. An
  /// operand with a list takes all operands from there on.
  using Destination = std::variant<bool *, unsigned *, std::string *,
                                   std::vector<std::string> *>;

  /// "--target", or for an operand "MODEL".
  StringRef name;
  StringRef valueName;
  Destination destination;
  StringRef help;
  StringRef shortName;
};

class Invocation;

struct Command {
  /// Takes the arguments after the command's name, and prints all messages.
  LogicalResult execute(ArrayRef<StringRef> arguments) const;

  StringRef name;
  /// What follows the name.
  StringRef usage;
  StringRef summary;
  StringRef examples;
  /// Returns what goes to standard output after the messages. An error among
  /// them fails the command all the same.
  Expected<std::string> (*run)(Invocation &call);
};

extern const Command kBoardsCommand;
extern const Command kCompileCommand, kEvalCommand, kImportCommand,
    kInspectCommand, kRunCommand, kVerifyCommand;
extern const Command kConformanceCommand;

/// Ends a command whose messages, or whose help, have said all.
struct Stopped : llvm::ErrorInfo<Stopped, llvm::StringError> {
  Stopped() : ErrorInfo(llvm::inconvertibleErrorCode()) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

/// One call of a command.
class Invocation {
public:
  Invocation(const Command &command, ArrayRef<StringRef> arguments)
      : command(command), arguments(arguments) {}

  /// Stores the arguments where `flags` say, or prints the help and stops.
  Error parse(std::vector<Flag> flags);

  /// An error unless the user gave `value`.
  Error require(const std::string &value, StringRef name) const;

  Messages messages;
  bool quiet = false, wantsHelp = false;

private:
  Error storeAll(ArrayRef<Flag> flags) const;

  const Command &command;
  ArrayRef<StringRef> arguments;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TOOLS_ARMEDGE_COMMANDLINE_H
