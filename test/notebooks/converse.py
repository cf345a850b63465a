"""Sends a fresh kernel the [request, code] pairs on standard input, and prints what each brings as JSON."""

import json
import sys

from fresh_kernel import fresh_kernel


def execute(code):
    outputs = []

    def keep(message):
        content = message["content"]
        outputs.append(content.get("text") or content.get("data", {}).get("text/plain", ""))

    reply = client.execute_interactive(code, output_hook=keep, stop_on_error=False)["content"]
    return {"status": reply["status"], "text": "".join(outputs + reply.get("traceback", []))}


def complete(code):
    """The code as each completion would leave it."""
    reply = client.complete(code, reply=True)["content"]
    return [code[: reply["cursor_start"]] + match for match in reply["matches"]]


def inspect(code):
    return client.inspect(code.replace("|", ""), cursor_pos=code.index("|"), reply=True)["content"]["data"].get("text/plain")


with fresh_kernel() as (_, client):
    requests = {"execute": execute, "complete": complete, "inspect": inspect}
    print(json.dumps([requests[name](code) for name, code in json.load(sys.stdin)]))
