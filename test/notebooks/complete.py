"""Runs one cell in the kernel, then prints as JSON the completions of each further argument."""

import json
import sys

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel(kernel_name="tslab")
try:
    client.execute(sys.argv[1], reply=True)
    replies = [client.complete(code, reply=True) for code in sys.argv[2:]]
    print(json.dumps([reply["content"]["matches"] for reply in replies]))
finally:
    manager.shutdown_kernel()
