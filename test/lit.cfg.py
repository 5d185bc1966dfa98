# ruff: noqa: F821  (lit defines `config`)
import os
import sys
from pathlib import Path

import lit.formats

build = Path(config.build_dir)

config.name = "armedge"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "fuzz", "numeric", "tools", "unit"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(build / "test")

llvm = Path(config.llvm_tools_dir)
# conda-forge keeps FileCheck and its kin in libexec.
folders = [build / "bin", llvm, llvm.parent / "libexec" / "llvm", Path(sys.executable).parent, os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, folders))
config.substitutions.append(("%plugin", str(build / "lib" / "ArmEdgePlugin.so")))
config.substitutions.append(("%python", sys.executable))
config.substitutions += [("%build", str(build)), ("%cmake", config.cmake), ("%cxx", config.cxx)]

if (build / "python" / "wheel" / "armedge").exists():
    config.available_features.add("wheel")
