// Boards: names for a target, its memories, its budgets and its SDK's form.

#ifndef ARMEDGE_DRIVER_BOARD_H
#define ARMEDGE_DRIVER_BOARD_H

#include "armedge/Driver/Compile.h"

namespace mlir::armedge {

struct Board {
  /// `name` is one of `list`, or the path of an `.ini` file. Either may end in
  /// a colon and a variant, which tells where the weights live.
  static Expected<Board> find(StringRef name);

  /// The boards that armedge knows, and their variants.
  static std::vector<Board> list();

  /// Fills what the user has left open. `formats` are those to emit.
  Error applyTo(CompileSpec &spec, CompileOptions &options,
                std::vector<std::string> &formats) const;

  /// A file that `find` takes for the same board.
  std::string toFile() const;

  std::string name, title;
  std::string target, systemConfig, memoryMode;
  std::vector<std::string> formats;
  int64_t sramBudget = 0, flashBudget = 0;
  /// Where it stands.
  IniFile file;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_BOARD_H
