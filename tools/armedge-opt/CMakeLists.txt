armedge_tool(armedge-opt armedge-opt.cpp PRIVATE ArmEdgePipelines)
