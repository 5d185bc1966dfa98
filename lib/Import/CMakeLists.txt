armedge_library(ArmEdgeImport
  Archive/Archive.cpp
  Archive/Schema.cpp
  Archive/WrongFile.cpp
  Boundary/Inputs.cpp
  Core/Binding.cpp
  Core/Call.cpp
  Core/NodeBuilder.cpp
  Core/Recipes.cpp
  Formats.cpp
  Graph/GraphImporter.cpp
  Graph/HigherOrder.cpp
  Import.cpp
  Layers/Attention.cpp
  Layers/Norm.cpp
  Layers/Quantization.cpp
  Layers/Recurrent.cpp
  LoadModel.cpp
  Operators/Activation.cpp
  Operators/Antialiasing.cpp
  Operators/Arithmetic.cpp
  Operators/Attention.cpp
  Operators/Constructor.cpp
  Operators/Copy.cpp
  Operators/Einsum.cpp
  Operators/Embedding.cpp
  Operators/Indexing.cpp
  Operators/Matrix.cpp
  Operators/Movement.cpp
  Operators/Norm.cpp
  Operators/Operators.cpp
  Operators/Quantization.cpp
  Operators/Recurrent.cpp
  Operators/Reduction.cpp
  Operators/Scalar.cpp
  Operators/View.cpp
  Operators/Window.cpp
  Operators/WindowFunctions.cpp
  PUBLIC ArmEdgeDialect ArmEdgeExecution
  PRIVATE ArmEdgeArtifact ArmEdgeConversion ArmEdgeData ArmEdgeTosaFile ArmEdgeTransforms)

# The manifest and the archive's schema both have a `Port`.
set_source_files_properties(Formats.cpp LoadModel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
