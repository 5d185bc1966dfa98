// Keeps the weights that many operations read in SRAM. Vela buffers them only
// for operations that follow one another, so each step of a recurrent layer
// would wait for the flash again.

#ifndef ARMEDGE_VELA_RESIDENTWEIGHTS_H
#define ARMEDGE_VELA_RESIDENTWEIGHTS_H

#include "armedge/Artifact/CompiledRegion.h"

namespace mlir::armedge {

class ResidentWeights {
public:
  /// `region` must have a profile.
  explicit ResidentWeights(const CompiledRegion &region);

  /// Whether any such weights take no more than `room`.
  bool fitIn(int64_t room) const;

  /// Adds as many to the scratch area of `region` as gain cycles and fit in
  /// `room`. `fromSram` is the profile of its graph with all weights in SRAM.
  Error addTo(CompiledRegion &region, int64_t room,
              ArrayRef<NpuOperation> fromSram) const;

private:
  struct Reader {
    /// Its position in the TOSA file.
    int64_t op;
    /// Of its weights and scales.
    int64_t bytes;
  };
  struct Shared {
    /// With the scales, unless the readers have their own.
    SmallVector<npu::Span> streams;
    SmallVector<Reader> readers;
  };

  /// Those with the most readers first.
  std::vector<Shared> shared;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_RESIDENTWEIGHTS_H
