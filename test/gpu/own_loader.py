"""Has TensorFlow open NVIDIA's libraries itself, as it does once it has found a GPU: own_loader.py LIBRARY"""

import ctypes
import sys

# tsl::internal::DsoLoader::TryDlopenCUDALibraries(), which writes an absl::Status to its hidden first argument.
LOADER = "_ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv"
OK = 1

status = ctypes.c_uint64()
ctypes.CDLL(sys.argv[1])[LOADER](ctypes.byref(status))
if status.value != OK:
    sys.exit("TensorFlow cannot open all of NVIDIA's libraries.")
print("TensorFlow opens every NVIDIA library that it needs.")
