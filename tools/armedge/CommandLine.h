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

class Command {
public:
  struct Description {
    StringRef name;
    /// What follows the name.
    StringRef usage;
    StringRef summary;
    StringRef examples;
  };

  explicit Command(Description description) : description(description) {}
  Command(const Command &) = delete;
  virtual ~Command() = default;

  const Description &getDescription() const { return description; }

  /// Takes the arguments after the command's name, and prints all messages.
  LogicalResult execute(ArrayRef<StringRef> arguments);

protected:
  /// An error unless the user gave `value`.
  Error require(const std::string &value, StringRef name) const;

  bool quiet = false;

private:
  virtual std::vector<Flag> getFlags() = 0;
  /// Returns what goes to standard output after the messages. An error among
  /// them fails the command all the same.
  virtual FailureOr<std::string> run(Messages &messages) = 0;

  Error parse(ArrayRef<StringRef> arguments, ArrayRef<Flag> flags) const;
  void printHelp(ArrayRef<Flag> flags) const;

  Description description;
};

std::unique_ptr<Command> createCompileCommand();
std::unique_ptr<Command> createEvalCommand();
std::unique_ptr<Command> createImportCommand();
std::unique_ptr<Command> createInspectCommand();
std::unique_ptr<Command> createRunCommand();
std::unique_ptr<Command> createVerifyCommand();

} // namespace mlir::armedge

#endif // ARMEDGE_TOOLS_ARMEDGE_COMMANDLINE_H
