"""Loads TensorFlow's libraries once: try_libraries.py [--cuda] LIBRARY..."""

import ctypes
import sys
from pathlib import Path

# TensorFlow opens these only once it has found a GPU, so loading it proves nothing about them.
NVIDIA = "cudart nvrtc cublasLt cublas cufft cusparse cusolver cudnn".split()

libraries = [Path(name) for name in sys.argv[1:] if name != "--cuda"]
if "--cuda" in sys.argv:
    folder = libraries[0].parent.parent / "nvidia"
    for pattern in ["cuda_nvcc/nvvm/libdevice/libdevice*.bc", "cuda_nvcc/bin/ptxas"]:
        if not any(folder.glob(pattern)):
            sys.exit(f"{pattern} is missing")
    for name in NVIDIA:
        found = sorted(folder.glob(f"*/lib/lib{name}.so.*"))
        if not found:
            sys.exit(f"lib{name} is missing")
        libraries.append(found[0])

for library in libraries:
    try:
        ctypes.CDLL(str(library))
    except OSError as error:
        sys.exit(str(error))
    print(f"{library.name} loads")
