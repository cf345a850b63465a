"""Runs a cell, interrupts the kernel once it has printed a line, and runs the cell again."""

import json
import sys
import time

from fresh_kernel import fresh_kernel


def run(code, on_text=lambda text: None):
    printed = []

    def hook(message):
        if message["msg_type"] == "stream":
            printed.append(message["content"]["text"])
            on_text(printed[-1])

    status = client.execute_interactive(code, output_hook=hook, timeout=100)["content"]["status"]
    return {"status": status, "text": "".join(printed)}


with fresh_kernel() as (manager, client):
    training, probe = sys.argv[1:]
    interrupted = run(training, lambda text: "interrupt me" in text and manager.interrupt_kernel())
    time.sleep(2)
    after_two_seconds = run(probe)
    print(json.dumps([interrupted, after_two_seconds, run(training)]))
