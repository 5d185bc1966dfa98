// DEFINE: %{import} = armedge import %s
// DEFINE: %{state} = --state past/h:0=next/h:0

// A state is named after its input, and takes its batch from the other input.
// RUN: %{import} %{state} --input-value gain=0.5,1,2,4 --input-shape 3x4 \
// RUN:   | FileCheck %s --check-prefix=STATE
// STATE-LABEL: func @main
// STATE-SAME:    (%[[X:[^:]+]]: tensor<3x4xf32> {{.*}}armedge.name = "x"
// STATE-SAME:     %[[H:[^:]+]]: tensor<3x4xf32> {armedge.name = "past/h:0", armedge.state = dense<0.0{{0*}}e+00> : tensor<3x4xf32>}
// STATE-SAME:    -> (tensor<3x4xf32> {armedge.name = "y"}, tensor<3x4xf32> {armedge.name = "past/h:0", armedge.state})
// STATE-NEXT:    armedge.parameter "gain" {{.*}}[5.0{{0*}}e-01, 1.0{{0*}}e+00, 2.0{{0*}}e+00, 4.0{{0*}}e+00]
// STATE:         %[[SUM:.+]] = armedge.binary add %{{.+}}, %[[H]]
// STATE:         %[[Y:.+]] = armedge.unary tanh %[[SUM]]
// STATE:         return %[[Y]], %[[SUM]]

// RUN: %{import} %{state} --outputs next/h:0,output_0 | FileCheck %s --check-prefix=WANTED
// WANTED: -> (tensor<2x4xf32> {armedge.name = "next/h:0"}, tensor<2x4xf32> {armedge.name = "y"}, tensor<2x4xf32> {armedge.name = "past/h:0", armedge.state})

// The state is needed only by what is dropped.
// RUN: %{import} %{state} --outputs mul | FileCheck %s --check-prefix=CUT --implicit-check-not=past/h
// CUT:      -> (tensor<2x4xf32> {armedge.name = "mul"})
// CUT-NEXT: %[[PRODUCT:.+]] = armedge.binary mul
// CUT-NEXT: return %[[PRODUCT]]

// RUN: %{import} --input-shape x=5x4 --input-shape past/h:0=5x4 | FileCheck %s --check-prefix=PINNED
// PINNED: -> (tensor<5x4xf32> {armedge.name = "y"}, tensor<5x4xf32> {armedge.name = "next/h:0"})

// RUN: armedge compile %s --target tosa-1.0+fp %{state} --input-shape past/h:0=2x4 --print-pipeline \
// RUN:   | FileCheck %s --check-prefix=PIPELINE
// PIPELINE: armedge-pin-shapes,

// RUN: not %{import} --outputs tahn 2>&1 | FileCheck %s --check-prefix=NO-OUTPUT
// NO-OUTPUT: --outputs names 'tahn', which is no output, node or layer (did you mean 'tanh'?); the outputs are: y, next/h:0
// RUN: not %{import} --outputs y,output_0 2>&1 | FileCheck %s --check-prefix=OUTPUT-TWICE
// OUTPUT-TWICE: --outputs names 'y' twice
// RUN: not %{import} --state past/h=y 2>&1 | FileCheck %s --check-prefix=NO-INPUT
// NO-INPUT: --state names 'past/h', which is no input (did you mean 'past/h:0'?)
// RUN: not %{import} --state x 2>&1 | FileCheck %s --check-prefix=NO-PAIR
// NO-PAIR: --state takes INPUT=OUTPUT
// RUN: not %{import} %{state} %{state} 2>&1 | FileCheck %s --check-prefix=STATE-TWICE
// STATE-TWICE: --state names input 'past/h:0' twice
// RUN: not %{import} --state gain=y 2>&1 | FileCheck %s --check-prefix=MISFIT
// MISFIT: --state joins input 'gain' of type tensor<4xf32> with 'y' of type tensor<2x4xf32>
// RUN: not %{import} --state x=y --input-value x=0 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: both --state and --input-value name input 'x'
// RUN: not %{import} --input-value gain=1,2,3 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: gives 3 values to input 'gain' of shape [4]
// RUN: not %{import} --input-value gain=1e39 2>&1 | FileCheck %s --check-prefix=NO-FLOAT
// RUN: not %{import} --input-value gain=nan 2>&1 | FileCheck %s --check-prefix=NO-FLOAT
// RUN: not %{import} --input-value gain= 2>&1 | FileCheck %s --check-prefix=NO-FLOAT
// NO-FLOAT: to input 'gain', which is float32; give it numbers in its range
// RUN: not %{import} --input-value unread=128 2>&1 | FileCheck %s --check-prefix=NO-INTEGER
// RUN: not %{import} --input-value unread=1.5 2>&1 | FileCheck %s --check-prefix=NO-INTEGER
// NO-INTEGER: which is int8; give it whole numbers from -128 to 127

func.func @main(
    %h: tensor<?x4xf32> {armedge.name = "past/h:0", armedge.example_shape = array<i64: 2, 4>},
    %x: tensor<?x4xf32> {armedge.name = "x", armedge.example_shape = array<i64: 2, 4>},
    %gain: tensor<4xf32> {armedge.name = "gain"},
    %unread: tensor<i8> {armedge.name = "unread"})
    -> (tensor<?x4xf32> {armedge.name = "y"}, tensor<?x4xf32> {armedge.name = "next/h:0"}) {
  %0 = armedge.binary mul %x, %gain : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32> loc("mul")
  %1 = armedge.binary add %0, %h : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32> loc("add")
  %2 = armedge.unary tanh %1 : (tensor<?x4xf32>) -> tensor<?x4xf32> loc("tanh")
  return %2, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}
