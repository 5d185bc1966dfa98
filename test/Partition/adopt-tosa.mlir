// RUN: armedge-opt %s --armedge-adopt-tosa --armedge-replace-int32-rescales --armedge-attach-tosa-target \
// RUN:   --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment -o %t
// RUN: FileCheck %s --implicit-check-not=tf_saved_model --implicit-check-not=tfl. --implicit-check-not='?' < %t
// RUN: armedge-opt %t --armedge-adopt-tosa=report=true 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: armedge-adopt-tosa: unchanged

// RUN: armedge-opt %s --armedge-adopt-tosa=shapes=image=3x4x2 | FileCheck %s --check-prefix=BATCH
// BATCH: func @main(%arg0: tensor<3x4x2xui8> {{.*}} -> (tensor<3x6xi8>

// RUN: not armedge-opt %s --armedge-adopt-tosa=shapes=1x5x2 2>&1 | FileCheck %s --check-prefix=MISFIT
// MISFIT: error: the shape {{.*}} does not fit input 'image'

// RUN: armedge-opt %s --armedge-adopt-tosa=types=sum=uint8:0.5:3 | FileCheck %s --check-prefix=SCALE
// SCALE: func @main({{.*}}armedge.unknown_scale}) -> (tensor<1x6x!quant.uniform<u8:f32, 5.000000e-01:3>> {armedge.name = "sum"})

// RUN: not armedge-opt %t --armedge-adopt-tosa=types=int8:0.5 2>&1 | FileCheck %s --check-prefix=SETTLED
// SETTLED: error: {{.*}} are settled; leave out --io-type

// CHECK: func @main(%arg0: tensor<1x4x2xui8> {armedge.name = "image", armedge.unknown_scale}) -> (tensor<1x6xi8> {armedge.name = "sum", armedge.unknown_scale})
// CHECK-NEXT: %0 = armedge.cast %arg0 {armedge.relabel} : (tensor<1x4x2xui8>) -> tensor<1x4x2xi8>
// CHECK-NEXT: %1 = call @npu0(%0)
// CHECK-NEXT: return %1
// CHECK: func @npu0(%arg0: tensor<1x4x2xi8>) -> tensor<1x6xi8> attributes {armedge.region = 0 : i64}
// CHECK: %[[SIZE:.+]] = tosa.const_shape {values = dense<[1, 3, 2]>
// CHECK: tosa.slice %{{.+}}, %{{.+}}, %[[SIZE]]
// CHECK: %[[SHAPE:.+]] = tosa.const_shape {values = dense<[1, 6]>
// CHECK: %[[FLAT:.+]] = tosa.reshape %{{.+}}, %[[SHAPE]]
// The shifts are 33 and 10, and the first multiplier is 2^30.
// CHECK: %[[SHIFT:.+]] = "tosa.const"() <{values = dense<13>
// CHECK: %[[WIDE:.+]] = tosa.rescale %[[FLAT]], %{{.+}}, %[[SHIFT]], {{.*}}(tensor<1x6xi8>, {{.*}} -> tensor<1x6xi32>
// CHECK: %[[BIAS:.+]] = "tosa.const"() <{values = dense<{{.*}}> : tensor<1x6xi32>
// CHECK: tosa.add %[[WIDE]], %[[BIAS]]
module attributes {tf_saved_model.semantics, tfl.schema_version = 3 : i32} {
  func.func @main(%image: tensor<?x4x2xui8> {tf_saved_model.index_path = ["image"]})
      -> (tensor<?x6xi8> {tf_saved_model.index_path = ["sum"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
    %factor = "tosa.const"() <{values = dense<1500000001> : tensor<1xi32>}> : () -> tensor<1xi32>
    %c0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %c10 = "tosa.const"() <{values = dense<10> : tensor<1xi8>}> : () -> tensor<1xi8>
    %c30 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
    %c33 = "tosa.const"() <{values = dense<33> : tensor<1xi8>}> : () -> tensor<1xi8>
    %c48 = "tosa.const"() <{values = dense<48> : tensor<1xi8>}> : () -> tensor<1xi8>
    %c128 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
    %zero = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %bias = "tosa.const"() <{values = dense<[0, 1, 2, 3, 4, 5]> : tensor<6xi32>}> : () -> tensor<6xi32>
    %start = tosa.const_shape {values = dense<[0, 1, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %size = tosa.const_shape {values = dense<[-1, 3, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %rows = tosa.const_shape {values = dense<[-1, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %row = tosa.const_shape {values = dense<[1, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>

    %0 = tosa.rescale %image, %one, %c30, %c128, %c0
        {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
        : (tensor<?x4x2xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<?x4x2xi8>
    %1 = tosa.slice %0, %start, %size : (tensor<?x4x2xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<?x3x2xi8>
    %2 = tosa.reshape %1, %rows : (tensor<?x3x2xi8>, !tosa.shape<2>) -> tensor<?x6xi8>
    %3 = tosa.rescale %2, %one, %c10, %c0, %zero
        {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = DOUBLE_ROUND, scale32 = true}
        : (tensor<?x6xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<?x6xi32>
    %4 = tosa.rescale %3, %factor, %c33, %zero, %zero
        {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = DOUBLE_ROUND, scale32 = true}
        : (tensor<?x6xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi32>) -> tensor<?x6xi32>
    %5 = tosa.reshape %bias, %row : (tensor<6xi32>, !tosa.shape<2>) -> tensor<1x6xi32>
    %6 = tosa.add %4, %5 : (tensor<?x6xi32>, tensor<1x6xi32>) -> tensor<?x6xi32>
    %7 = tosa.rescale %6, %one, %c48, %zero, %c0
        {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = DOUBLE_ROUND, scale32 = true}
        : (tensor<?x6xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<?x6xi8>
    return %7 : tensor<?x6xi8>
  }
}
