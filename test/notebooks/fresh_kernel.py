"""Starts the lab's kernel for a test."""

from contextlib import contextmanager
from tempfile import TemporaryDirectory

from jupyter_client.manager import KernelManager


@contextmanager
def fresh_kernel():
    """On sockets of its own: a free TCP port can be taken before the kernel binds it."""
    with TemporaryDirectory() as sockets:
        manager = KernelManager(kernel_name="tslab", transport="ipc", ip=f"{sockets}/socket")
        manager.start_kernel()
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=300)
            yield manager, client
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
