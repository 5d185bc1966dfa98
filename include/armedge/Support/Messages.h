// What a compile has to say. The library collects it and prints nothing.

#ifndef ARMEDGE_SUPPORT_MESSAGES_H
#define ARMEDGE_SUPPORT_MESSAGES_H

#include "armedge/Support/Error.h"
#include "mlir/IR/Diagnostics.h"

#include <vector>

namespace mlir::armedge {

struct Message {
  /// Such as "error: layer 'fc' (net.py:12): ...", with no final newline.
  std::string format() const;

  DiagnosticSeverity severity;
  /// Begins with the user's layer or line, if there is one. Each note follows
  /// on a line of its own.
  std::string text;
};

class Messages {
public:
  ArrayRef<Message> getAll() const { return messages; }

  void add(Message message) { messages.push_back(std::move(message)); }
  void warn(std::string text) {
    add({DiagnosticSeverity::Warning, std::move(text)});
  }

  void append(const Messages &others) {
    llvm::append_range(messages, others.messages);
  }

  /// Passes on what a step that failed has said.
  LogicalResult fail(const Messages &ofStep) {
    append(ofStep);
    return failure();
  }

  /// Records `error`, if it is one.
  LogicalResult check(Error error);

private:
  std::vector<Message> messages;
};

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_MESSAGES_H
