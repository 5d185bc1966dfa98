// A clone shares the weights of its source, and outlives it.

#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Context.h"

#include <gtest/gtest.h>

namespace mlir::armedge {
namespace {

constexpr StringLiteral kWeight = "test.weight";

void storeWeight(OwnedModule &model, const HostTensor &tensor) {
  model.module = ModuleOp::create(UnknownLoc::get(model.context.get()));
  model.module.get()->setAttr(kWeight,
                              storeTensor(tensor, "w", model.context.get()));
}

HostTensor loadWeight(const OwnedModule &model) {
  return loadTensor(model.module.get()->getAttrOfType<ElementsAttr>(kWeight));
}

void dropWeight(OwnedModule &model) {
  model.module.get()->removeAttr(kWeight);
  model.releaseUnusedWeights();
}

TEST(OwnedModule, SharesAWeightUntilTheLastOwnerLetsGo) {
  auto data = std::make_shared<std::vector<float>>(100, 2.5);
  OwnedModule source;
  storeWeight(source,
              HostTensor::borrow(DType::F32, {100}, data->data(), data));
  OwnedModule copy = source.clone();
  EXPECT_EQ(loadWeight(copy).values<float>().data(), data->data());
  dropWeight(source);
  EXPECT_GT(data.use_count(), 1);
  dropWeight(copy);
  EXPECT_EQ(data.use_count(), 1);
}

TEST(OwnedModule, KeepsAViewOfAnAttributeAlive) {
  OwnedModule source;
  MLIRContext *context = source.context.get();
  auto values = llvm::to_vector_of<int32_t>(llvm::seq(100));
  storeWeight(source, loadTensor(Builder(context).getI32TensorAttr(values)));
  std::weak_ptr<MLIRContext> watch = source.context;
  OwnedModule copy = source.clone();
  source.reset();
  ASSERT_FALSE(watch.expired());
  EXPECT_EQ(loadWeight(copy).values<int32_t>(), ArrayRef(values));
  copy.reset();
  EXPECT_TRUE(watch.expired());
}

} // namespace
} // namespace mlir::armedge
