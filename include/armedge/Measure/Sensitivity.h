// Measures what the rounding of each tensor does to a model's outputs.

#ifndef ARMEDGE_MEASURE_SENSITIVITY_H
#define ARMEDGE_MEASURE_SENSITIVITY_H

#include "armedge/Measure/OutputParts.h"
#include "armedge/Quantization/Rules.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

// All functions take a module whose ranges are chosen, and whose weights
// and biases are still exact.

/// A layer, or a run of layers that were not told apart.
struct NoiseSource {
  /// Such as "layer 'head.fc' (model.py:12)".
  std::string description;
  /// Its share of all the noise that was measured, from 0 to 1.
  double share;
};

/// For each part, where its noise comes from, the worst
/// first. Takes about as long as calibrating on a few dozen samples.
Expected<std::vector<std::vector<NoiseSource>>>
findNoiseSources(ModuleOp module, StringRef samplesPath,
                 ArrayRef<OutputPart> parts);

/// For each part of the outputs, what `PartAccuracy` calls its noise.
using Noise = std::vector<double>;

/// Adds `more`, times `factor`, to the noise of each part.
inline void addNoise(Noise &sum, const Noise &more, double factor = 1) {
  for (auto [total, part] : llvm::zip(sum, more))
    total += factor * part;
}

/// What the precision of one layer, or of one port, does to the outputs.
struct Sensitivity {
  struct Weights {
    Scheme scheme;
    /// Compressed, as a share of the present size.
    double size;
    Noise noise;
  };

  /// Selects the layer, and has its present scheme.
  Rule rule;
  /// The node that holds the layer, and the layer's share of that node's work.
  /// A recurrent weight is a layer of its own.
  std::string node;
  double share = 1;
  /// Its number, for the port of an output.
  std::optional<size_t> output;
  /// The input of the model, if that is all that the layer reads in 8 bits.
  std::optional<std::string> soleInput;
  /// What 16 bits would take away. Empty if it has no activations of 8.
  Noise activationNoise;
  /// Rough estimates of the cycles that 16 bits would add: by moving or
  /// converting its inputs, and by its products.
  double movingCycles = 0, productCycles = 0;
  /// The present weights, and then coarser ones. If those were not asked for,
  /// the noise is left at 0.
  std::vector<Weights> weights;
  /// Whether 16 bits cost it so little that its activations were not probed.
  bool isCheap = false;
};

/// The cheaper forms of a node's weights that are worth measuring.
struct WeightChoices {
  bool any() const { return steps || sparse || lowRank; }

  bool steps = false, sparse = false, lowRank = false;
};

/// Measures each layer and port that no rule of the user's has decided, in
/// the graph's order. A layer is cheap if it takes less than `cheapShare` of
/// the cycles that 16 bits add to all. One without weights counts as taking
/// none, since the conversions around it would cost what its 8 bits save.
Expected<std::vector<Sensitivity>> measureSensitivities(
    ModuleOp module, StringRef samplesPath, ArrayRef<OutputPart> parts,
    function_ref<WeightChoices(const std::string &node)> getChoices,
    double cheapShare);

/// What the user's rules have left at 8 bits.
struct OpenWidths {
  /// The names of such inputs and outputs.
  std::vector<std::string> ports;
  /// Those ports, and the layers, of which the graph shows that they need 16.
  std::vector<std::string> neededPorts;
  std::vector<Rule> neededLayers;
  /// Why one of those ports does.
  std::string reason;
};

OpenWidths findOpenWidths(ModuleOp module);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_SENSITIVITY_H
