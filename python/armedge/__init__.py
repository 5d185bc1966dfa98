"""Compiles PyTorch models for Arm's Ethos-U NPUs.

result = armedge.compile(model, example_inputs, target="ethos-u55-128", calibration=loader)
result.save("out")
"""

from typing import TYPE_CHECKING

from . import _native
from ._calibration import Streams
from ._compile import compile, prepare_qat
from ._graph import Node
from ._messages import CompileWarning, Error
from ._quantizer import Quantizer
from ._report import Report
from ._result import Result, load

if TYPE_CHECKING:
    from ._prepared import PreparedModel as PreparedModel

__version__ = _native.version
# `PreparedModel` is left out, so that `import *` needs no PyTorch.
__all__ = [
    "CompileWarning",
    "Error",
    "Node",
    "Quantizer",
    "Report",
    "Result",
    "Streams",
    "compile",
    "load",
    "prepare_qat",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "PreparedModel":
            from ._prepared import PreparedModel

            return PreparedModel
        raise AttributeError(f"module 'armedge' has no attribute {name!r}")
