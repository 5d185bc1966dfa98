// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa --verify-diagnostics

!q = !quant.uniform<i8:f32, 0.5:3>
!huge = !quant.uniform<i8:f32, 1.0e+9>

func.func @main(%n: tensor<4xi32>, %x: tensor<4x!q>, %far: tensor<4x!huge>, %wide: tensor<4096x512x!q>, %many: tensor<200xi32>,
                %values: tensor<200x!q>) {
  %zero = armedge.parameter "zero" = dense<0> : tensor<1xi32>
  %beyond = armedge.parameter "beyond" = dense<4> : tensor<1xi32>
  // expected-error @below {{divides integers only by one constant}}
  %0 = armedge.binary remainder %n, %n : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  // expected-error @below {{divides an integer by zero}}
  %1 = armedge.binary floor_div %n, %zero : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  // expected-error @below {{exponent is not one constant}}
  %2 = armedge.binary pow %n, %n : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  // expected-error @below {{mixes integers and floats}}
  %3 = armedge.binary lt %n, %x : (tensor<4xi32>, tensor<4x!q>) -> tensor<4xi1>
  // expected-error @below {{makes integers of values beyond}}
  %4 = armedge.cast %far : (tensor<4x!huge>) -> tensor<4xi32>
  // expected-error @below {{an index lies outside its axis of size 4}}
  %5 = armedge.take %x, %beyond {axis = 0} : (tensor<4x!q>, tensor<1xi32>) -> tensor<1x!q>
  // expected-error @below {{its 4096 positions times 2048 results are above the limit}}
  %6 = armedge.take %wide, %n {axis = 0} : (tensor<4096x512x!q>, tensor<4xi32>) -> tensor<4x512x!q>
  // expected-error @below {{writes at more than 128 positions}}
  %7 = armedge.put %x, %many, %values {axis = 0} : (tensor<4x!q>, tensor<200xi32>, tensor<200x!q>) -> tensor<4x!q>
  return
}
