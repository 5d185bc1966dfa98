// The text of the conformance program.

#ifndef ARMEDGE_LIB_CONFORMANCE_WRITER_H
#define ARMEDGE_LIB_CONFORMANCE_WRITER_H

#include "armedge/Execution/CommandStream/Settings.h"
#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// The stream of a case, and one run of it in the simulator.
struct CaseRun {
  StringRef name;
  std::string memoryMode;
  NpuProgram program;
  std::vector<std::string> inputs, answers;
  npu::StreamSettings used;
  /// Those of its settings on which it gives the verdict.
  std::set<npu::Setting> reported;
};

struct ConformanceSource {
  std::string text;
  /// What the program takes in each of its sections.
  int64_t streamBytes = 0, vectorBytes = 0, arenaBytes = 0, fastBytes = 0;
};

/// `runs` are not empty, and in the order in which they are to run.
ConformanceSource writeConformanceSource(ArrayRef<CaseRun> runs,
                                         StringRef target);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_CONFORMANCE_WRITER_H
