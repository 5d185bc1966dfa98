#include "armedge/Support/Target.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

/// The U65 is a U55 with more bandwidth, and has the same operators.
static constexpr TargetLimits kU55Limits = {
    .maxAxis = 65536,
    .maxStride = 3,
    .maxConvKernelHeight = 64,
    .maxConvKernelArea = 4096,
    .maxPoolKernelHeight = 256,
    .hasLogic = false,
    .hasGather = false,
    .hasGeneralResize = false,
    .hasInt16Matmul = false,
};

static constexpr Target u55(StringRef name) {
  return {name, TargetFamily::U55, "Ethos_U55_High_End_Embedded", "Shared_Sram",
          kU55Limits};
}

static constexpr Target u65(StringRef name) {
  return {name, TargetFamily::U65, "Ethos_U65_High_End", "Dedicated_Sram_384KB",
          kU55Limits};
}

static constexpr Target u85(StringRef name) {
  return {name, TargetFamily::U85, "Ethos_U85_SYS_DRAM_Mid", "Sram_Only",
          TargetLimits{.maxAxis = 65536, .maxStride = 3}};
}

static constexpr Target kTargets[] = {
    u55("ethos-u55-32"),
    u55("ethos-u55-64"),
    u55("ethos-u55-128"),
    u55("ethos-u55-256"),
    u65("ethos-u65-256"),
    u65("ethos-u65-512"),
    u85("ethos-u85-128"),
    u85("ethos-u85-256"),
    u85("ethos-u85-512"),
    u85("ethos-u85-1024"),
    u85("ethos-u85-2048"),
    {"tosa-1.0+int", TargetFamily::TosaInt},
    {"tosa-1.0+fp", TargetFamily::TosaFloat},
};

Expected<const Target &> findTarget(StringRef name) {
  SmallVector<std::string> names;
  for (const Target &target : kTargets) {
    if (target.name.equals_insensitive(name))
      return target;
    names.push_back(target.name.str());
  }
  // Of a family, such as "u55", no member is a better guess than the others.
  auto family = llvm::filter_to_vector(names, [&](StringRef candidate) {
    return candidate.contains_insensitive(name);
  });
  if (family.size() > 1)
    return makeError("unknown target '{0}'; choose one of {1}", name,
                     llvm::join(family, ", "));
  return makeError("unknown target '{0}'{1}; choose one of {2}", name,
                   suggestName(name, names), llvm::join(names, ", "));
}

const Target &getDefaultTarget() {
  return llvm::cantFail(findTarget("ethos-u55-128"));
}

} // namespace mlir::armedge
