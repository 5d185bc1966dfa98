// RUN: armedge import %s --input-value input_0=3 --state input_2=sum --outputs negated 2>%t \
// RUN:   | FileCheck %s --implicit-check-not=tosa.abs
// RUN: FileCheck %s --check-prefix=WARNING < %t
// RUN: armedge compile %s --target tosa-1.0+int --input-value input_0=3 --state input_2=sum -o %t.out \
// RUN:   && FileCheck %s --check-prefix=MANIFEST < %t.out/model.json

// CHECK-LABEL: func @main
// CHECK-SAME:    armedge.name = "input_1"
// CHECK-SAME:    armedge.name = "input_2", armedge.state = dense<0>
// CHECK-SAME:    -> (tensor<1x4xi32> {armedge.name = "negated"}, tensor<1x4xi32> {armedge.name = "input_2", armedge.state})
// CHECK-NEXT:    tosa.const{{.*}}dense<3>

// WARNING: the file tells no scales, so state 'input_2' starts at the code 0

// MANIFEST: "state": [
// MANIFEST: "name": "input_2"
func.func @main(%a: tensor<1x4xi32>, %b: tensor<1x4xi32>, %c: tensor<1x4xi32>) -> tensor<1x4xi32> {
  %0 = tosa.add %b, %c : (tensor<1x4xi32>, tensor<1x4xi32>) -> tensor<1x4xi32> loc("sum")
  %1 = tosa.sub %a, %0 : (tensor<1x4xi32>, tensor<1x4xi32>) -> tensor<1x4xi32> loc("negated")
  %2 = tosa.abs %1 : (tensor<1x4xi32>) -> tensor<1x4xi32>
  return %2 : tensor<1x4xi32>
}
