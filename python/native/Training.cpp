// The quantizer's part in training, and the meter that checks its result.

#include "armedge/Quantization/Training.h"
#include "Bindings.h"
#include "armedge/Execution/Context.h"
#include "armedge/Measure/ErrorMeter.h"
#include "armedge/Quantization/Sparsity.h"
#include <nanobind/stl/tuple.h>

namespace mlir::armedge::python {

using Pair = std::pair<double, double>;
using Flags = std::pair<bool, bool>;

static Pair toPair(Range range) { return {range.low, range.high}; }

static void bindRanges(nb::module_ &scope) {
  nb::class_<LearnedRange>(scope, "LearnedRange")
      .def("__init__", [](LearnedRange *self, std::vector<double> lows,
                          std::vector<double> highs, bool isWhole,
                          Flags infinities, Pair masks) {
        new (self) LearnedRange{std::move(lows),   std::move(highs),
                                isWhole,           infinities.first,
                                infinities.second, {masks.first, masks.second}};
      });

  nb::class_<TrainingRanges>(scope, "TrainingRanges")
      .def("is_fixed", &TrainingRanges::isFixed)
      .def("learn", &TrainingRanges::learn)
      .def("restore",
           [](TrainingRanges &self,
              const std::vector<std::pair<size_t, LearnedRange>> &ranges) {
             self.restore(ranges);
           })
      .def("cover",
           [](const TrainingRanges &self, size_t observer,
              std::vector<double> levels, Flags infinities, double peak) {
             auto [covered, rounded, masks] =
                 self.cover(observer, {std::move(levels), infinities.first,
                                       infinities.second, peak});
             return std::tuple(toPair(covered), toPair(rounded), toPair(masks));
           })
      .def("encoding",
           [](const TrainingRanges &self, size_t observer) {
             return describeEncoding(self.getParams(observer));
           })
      .def("apply_mask",
           [](TrainingRanges &self, size_t observer, const InputArray &mask,
              Messages &messages) {
             check(messages.check(
                 self.applyMask(observer, borrowArray(mask).clone())));
           })
      .def("finish",
           [](TrainingRanges &self, const std::vector<InputArray> &arrays,
              Messages &messages) {
             std::vector<HostTensor> tensors;
             tensors.reserve(arrays.size());
             for (const InputArray &array : arrays)
               tensors.push_back(borrowArray(array).clone());
             ScopedDiagnosticHandler handler =
                 collectDiagnostics(self.getContext(), messages);
             check(messages.check(self.finish(tensors)));
           });

  scope.def(
      "choose_weight_range",
      [](const InputArray &weights, int64_t bits, std::optional<int64_t> axis) {
        LearnedRange range =
            chooseWeightRange(borrowArray(weights), bits, axis);
        return std::pair(std::move(range.lows), std::move(range.highs));
      },
      nb::arg("weights"), nb::arg("bits"), nb::arg("axis").none());
  scope.def("choose_mask",
            [](const InputArray &weights, int64_t channels, int64_t stride) {
              return copyToArray(SparsePattern{channels, stride}.chooseMask(
                  borrowArray(weights)));
            });
  scope.attr("infinite_magnitude") = kInfiniteMagnitude;
}

static void bindMeter(nb::module_ &scope) {
  nb::class_<ErrorMeter>(scope, "ErrorMeter")
      .def("__init__",
           [](ErrorMeter *self, Pair masks) {
             new (self) ErrorMeter({masks.first, masks.second});
           })
      .def("add",
           [](ErrorMeter &self, const InputArray &want, const InputArray &got) {
             self.add(borrowArray(want), borrowArray(got));
           })
      .def_prop_ro("judges_small_values", &ErrorMeter::judgesSmallValues)
      .def_prop_ro("noise_ratio", &ErrorMeter::getNoiseRatio)
      .def_prop_ro("db", &ErrorMeter::getDb)
      .def_prop_ro("is_poor", &ErrorMeter::isPoor);
}

void bindTraining(nb::module_ &scope) {
  bindRanges(scope);
  bindMeter(scope);
}

} // namespace mlir::armedge::python
