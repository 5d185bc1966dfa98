"""Builds the models of the catalog. This package runs in ExecuTorch's environment, which has timm and transformers."""
