#include "Utils/PixelRequests.h"
#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Simulation.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <set>

namespace mlir::armedge {

static bool mayBeImage(BlockArgument input) {
  return isFloatTensor(input.getType()) && hasStaticShape(input) &&
         getRank(input) >= 3 && getRank(input) <= 5 &&
         countElements(getShape(input)) > 0;
}

/// An empty `name` stands for the only image.
static Expected<unsigned> findImage(StringRef name, StringRef flag,
                                    const Signature &signature) {
  auto images = llvm::filter_to_vector(signature.getInputs(), mayBeImage);
  auto names = llvm::map_to_vector(
      images, [&](BlockArgument image) { return signature.getName(image); });
  if (images.empty())
    return makeError("{0} needs a float input of rank 3 to 5, but the model "
                     "has none; leave the flag out, which uint8 inputs do "
                     "not need",
                     flag);
  if (name.empty() && images.size() == 1)
    return images.front().getArgNumber();
  if (const auto *found = llvm::find(names, name); found != names.end())
    return images[found - names.begin()].getArgNumber();
  return makeError("{0} must name one of the model's images ({1}), as in "
                   "{2}=0.5",
                   flag, llvm::join(names, ", "), names.front());
}

static Error readEntries(ArrayRef<std::string> entries, StringRef flag,
                         std::vector<double> PixelScaling::*list,
                         const Signature &signature, PixelRequests &requests) {
  for (StringRef text : entries) {
    auto [name, rest] =
        text.contains('=') ? text.rsplit('=') : std::pair(StringRef(), text);
    Expected<unsigned> index = findImage(name, flag, signature);
    if (!index)
      return index.takeError();
    std::vector<double> &numbers = requests[*index].*list;
    if (!numbers.empty())
      return makeError("{0} is given twice for one input; list all channels in "
                       "one, as in 0.485,0.456,0.406",
                       flag);
    for (StringRef item : llvm::split(rest.trim("[]() "), ','))
      if (item.trim().getAsDouble(numbers.emplace_back()) ||
          !std::isfinite(numbers.back()))
        return makeError("{0} takes one number, or one for each channel as in "
                         "0.485,0.456,0.406, but got '{1}'",
                         flag, text);
  }
  return Error::success();
}

/// Brings both lists to one length, and to pixels of 0 to 1.
static Error settleUnits(PixelScaling &scaling) {
  auto &[axis, means, stds] = scaling;
  if (llvm::any_of(means, [](double mean) {
        return mean < 0 || mean > PixelScaling::kWhite;
      }))
    return makeError("--input-mean takes what is subtracted from a pixel: from "
                     "0 to 1, or from 0 to 255");
  if (llvm::any_of(stds, [](double spread) {
        return spread < 1e-6 || spread > 2 * PixelScaling::kWhite;
      }))
    return makeError("--input-std takes what a pixel is divided by: a positive "
                     "number, such as 0.229 or 58.4");
  auto all = llvm::concat<double>(means, stds);
  bool isForBytes = llvm::any_of(all, [](double number) { return number > 1; });
  if (isForBytes &&
      llvm::any_of(all, [](double number) { return number > 0 && number < 1; }))
    return makeError("--input-mean and --input-std mix numbers for pixels of 0 "
                     "to 1 with some for 0 to 255; give all for 0 to 1, as "
                     "torchvision does");
  size_t count = std::max(means.size(), stds.size());
  for (auto [list, neutral] : {std::pair(&means, 0.0), std::pair(&stds, 1.0)}) {
    if (list->size() <= 1)
      list->resize(count, list->empty() ? neutral : double(list->front()));
    for (double &number : *list)
      number /= isForBytes ? PixelScaling::kWhite : 1;
  }
  if (means.size() != stds.size())
    return makeError("--input-mean has {0} numbers and --input-std {1}; give "
                     "one for each channel",
                     means.size(), stds.size());
  return Error::success();
}

Expected<PixelRequests> matchPixelRequests(ArrayRef<std::string> means,
                                           ArrayRef<std::string> stds,
                                           func::FuncOp entry) {
  Signature signature(entry);
  PixelRequests requests;
  if (Error error = readEntries(means, "--input-mean", &PixelScaling::means,
                                signature, requests))
    return error;
  if (Error error = readEntries(stds, "--input-std", &PixelScaling::stds,
                                signature, requests))
    return error;
  for (auto &[index, scaling] : requests) {
    if (Error error = settleUnits(scaling))
      return error;
    if (entry.getArgAttr(index, kNormalizationMark))
      return makeError("the model normalizes input '{0}' itself; leave out "
                       "--input-mean and --input-std",
                       getInputName(entry, index));
    ArrayRef<int64_t> shape = getShape(entry.getArgument(index));
    auto rank = int64_t(shape.size());
    // Channels come before two sides, or last, or after a video's batch.
    for (int64_t axis :
         {rank == 5 ? 1 : rank - 3, rank - 3, rank - 1, int64_t(1)})
      if (scaling.axis = axis; scaling.fits(shape))
        break;
    if (scaling.means.size() == 1 && shape.back() < shape[scaling.axis])
      scaling.axis = rank - 1;
    if (!scaling.fits(shape))
      return makeError("--input-mean and --input-std are for {0} channels, but "
                       "input '{1}' has shape {2}; give one number for each "
                       "channel, or one for all",
                       scaling.means.size(), getInputName(entry, index),
                       formatShape(shape));
  }
  return requests;
}

namespace {
/// What the samples of one input show of the pixels that they came from.
class PixelEvidence {
public:
  PixelEvidence(const PixelScaling &scaling, ArrayRef<int64_t> shape)
      : scaling(scaling), levels(shape[scaling.axis]) {}

  void add(const HostTensor &sample) {
    int64_t stride = scaling.getStride(sample.getShape());
    for (auto [index, value] : llvm::enumerate(sample.values<float>())) {
      if (!std::isfinite(value))
        continue;
      size_t channel = index / stride % levels.size();
      double pixel = scaling.toPixel(value, channel % scaling.means.size());
      values = values.unite({value, value});
      pixels = pixels.unite({pixel, pixel});
      ++count;
      outside += pixel < -kSlack || pixel > PixelScaling::kWhite + kSlack;
      if (levels[channel].size() <= kLevels)
        levels[channel].insert(pixel);
    }
  }

  /// Says how the samples contradict the scaling, or else nothing.
  std::string findContradiction() const {
    // Resizing floats overshoots here and there, but leaves no levels.
    if (outside > (hasLevels() ? 0 : count / 100))
      return llvm::formatv("they would be pixels of {0:f0} to {1:f0}, not of 0 "
                           "to 255",
                           pixels.low, pixels.high);
    if (values.low >= 0 && values.high <= 1 && values.getSpan() > 0.5 &&
        *llvm::min_element(scaling.means) >= 0.25)
      return "they all lie between 0 and 1, as if no mean had been subtracted";
    if (!hasLevels())
      return "";
    for (const std::set<double> &own : levels)
      if (double step = findUsualStep(own);
          std::abs(step / std::max(std::round(step), 1.0) - 1) > 0.1)
        return llvm::formatv("their levels would lie {0:f2} apart, but those "
                             "of pixels lie 1 apart",
                             step);
    return "";
  }

private:
  static constexpr size_t kLevels = 256;
  static constexpr double kSlack = 3;

  /// Whether each channel repeats a few values, as one made from bytes does.
  bool hasLevels() const {
    return llvm::all_of(levels, [&](const std::set<double> &own) {
      return own.size() >= kLevels / 4 && own.size() <= kLevels &&
             count / levels.size() >= 8 * own.size();
    });
  }

  static double findUsualStep(const std::set<double> &own) {
    std::vector<double> steps;
    for (auto [lower, upper] : llvm::zip(own, llvm::drop_begin(own)))
      steps.push_back(upper - lower);
    llvm::sort(steps);
    return steps[steps.size() / 2];
  }

  const PixelScaling &scaling;
  std::vector<std::set<double>> levels;
  Range values{INFINITY, -INFINITY}, pixels{INFINITY, -INFINITY};
  size_t count = 0, outside = 0;
};
} // namespace

Error checkPixelRequests(const PixelRequests &requests, func::FuncOp entry,
                         StringRef samplesPath) {
  // Each trial of a search comes here again.
  static constexpr size_t kMostSamples = 8;
  if (requests.empty() || samplesPath.empty())
    return Error::success();
  Expected<std::unique_ptr<Samples>> samples = openSamples(entry, samplesPath);
  if (!samples)
    return samples.takeError();
  for (const auto &[index, scaling] : requests) {
    PixelEvidence evidence(scaling, getShape(entry.getArgument(index)));
    for (size_t number :
         chooseSamples((*samples)->size(), kMostSamples, /*isStream=*/false)) {
      Expected<Sample> sample = (*samples)->read(number);
      if (!sample)
        return sample.takeError();
      evidence.add((*sample)[index]);
    }
    if (std::string reason = evidence.findContradiction(); !reason.empty())
      return makeError(
          "the samples of input '{0}' are no images that were normalized with "
          "{1}: {2}; calibrate on what the PyTorch model takes, and give "
          "--input-mean and --input-std the numbers that prepared it",
          getInputName(entry, index), scaling.describe(), reason);
  }
  return Error::success();
}

} // namespace mlir::armedge
