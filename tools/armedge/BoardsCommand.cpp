#include "CommandLine.h"
#include "armedge/Driver/Board.h"
#include "armedge/Support/ByteSize.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static Expected<std::string> runBoards(Invocation &call) {
  std::string name;
  if (Error error = call.parse(
          {{"BOARD", "", &name,
            "Print this board as a file, to edit and pass to --board"}}))
    return error;
  if (!name.empty()) {
    Expected<Board> board = Board::find(name);
    if (!board)
      return board.takeError();
    return board->toFile();
  }
  static constexpr const char *kRow = "{0,-24}{1,-15}{2,10}{3,11}  {4,-8}{5}\n";
  auto describe = [](int64_t bytes) {
    return bytes ? formatByteSize(bytes) : "-";
  };
  std::string text =
      llvm::formatv(kRow, "Name", "Target", "SRAM", "Weights", "Form", "Board");
  for (const Board &board : Board::list())
    text +=
        llvm::formatv(kRow, board.name, board.target,
                      describe(board.sramBudget), describe(board.flashBudget),
                      llvm::join(board.formats, ","), board.title);
  return text;
}

constexpr Command kBoardsCommand = {"boards", "[BOARD]",
                                    "List the boards that --board takes",
                                    R"(  armedge boards
  armedge boards himax-we2 > my-board.ini
)",
                                    runBoards};

} // namespace mlir::armedge
