// Finds what a good SQNR of a whole output can hide.

#ifndef ARMEDGE_LIB_MEASURE_BLINDSPOTS_H
#define ARMEDGE_LIB_MEASURE_BLINDSPOTS_H

#include "armedge/Artifact/Manifest.h"

namespace mlir::armedge {

class BlindSpots {
public:
  void add(const HostTensor &expected, const HostTensor &actual);

  /// The text of a warning, if there is cause for one.
  std::optional<std::string> describe(const Port &output) const;

private:
  /// Over the samples.
  struct Element {
    double sum = 0;
    double signal = 0;
    double noise = 0;
  };

  std::optional<std::string> findDrownedPosition(const Port &output) const;
  std::optional<std::string> findDrownedVariation(const Port &output) const;

  Shape shape;
  std::vector<Element> elements;
  int64_t sampleCount = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_MEASURE_BLINDSPOTS_H
