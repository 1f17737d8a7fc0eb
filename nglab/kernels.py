"""The kernels that a run's notebooks execute in.

Starting a kernel and importing the libraries takes longer than most notebooks do. So kernels start
while the study is still being fitted, and nglab's own notebooks use them again, each with an empty
namespace. A user's notebook might change a module's state, and so gets a kernel to itself.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, Self

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

_THREAD_LIMITS = ("NGLAB", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
_LONGEST_SOCKET_PATH = 100  # Bytes, on Linux and macOS.
# The garbage collector would keep searching all that the imports have made. A figure would be drawn
# three times: to update a window, to be cropped, and to be shown. Hinting letters and measuring
# where each title goes would take a fifth of what is left.
_WARM_UP = """
import gc, io
gc.set_threshold(100_000)
import matplotlib.pyplot as plt, nglab.plotting
get_ipython().enable_matplotlib("inline")
plt.uninstall_repl_displayhook()
plt.rcParams.update({"text.hinting": "none", "axes.titley": 1.0})
def as_png(figure, BytesIO=io.BytesIO):
    figure.canvas.print_png(file := BytesIO(), pil_kwargs={"compress_level": 3})
    return file.getvalue()
get_ipython().display_formatter.formatters["image/png"].for_type(plt.Figure, as_png)
gc.freeze()
"""
_spare: list["Kernel"] = []  # Started by `head_start`.


class Kernel(KernelManager):
    """An IPython kernel of this very Python, whatever the user's "python3" kernel is."""

    def __init__(self, threads: int, folder: Path | None) -> None:
        super().__init__(client_class="jupyter_client.asynchronous.AsyncKernelClient")
        self.scratch = tempfile.TemporaryDirectory(prefix="nglab-", ignore_cleanup_errors=True)
        self.connection_file = str(Path(self.scratch.name, "kernel.json"))
        # Kernels that start together can pick the same port, but never the same socket file.
        if os.name == "posix" and len(os.fsencode(self.connection_file)) < _LONGEST_SOCKET_PATH:
            self.transport, self.ip = "ipc", str(Path(self.scratch.name, "ipc"))
        env = os.environ | {f"{x}_THREADS": str(threads) for x in _THREAD_LIMITS}
        env["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
        env["IPYTHONDIR"] = self.scratch.name  # No start-up file changes the results.
        options = ["--HistoryManager.enabled=False"]
        options += [] if folder else [f"--IPKernelApp.code_to_run={_WARM_UP}"]
        quiet = {"stdout": DEVNULL, "stderr": DEVNULL}
        self.start_kernel(
            extra_arguments=options, cwd=folder or self.scratch.name, env=env, **quiet
        )
        self.last_client: Any = None

    @property
    def kernel_spec(self) -> KernelSpec:
        """The command that starts the kernel."""
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=argv, language="python")

    def client(self, **options: Any) -> Any:
        """A connection for papermill, which leaves it to the kernel's owner to close it."""
        self.last_client = super().client(**options)
        return self.last_client

    def reset(self, variables: dict[str, str]) -> None:
        """Empty the namespace, and set some environment variables."""
        code = f"import os; os.environ.update({variables!r}); get_ipython().reset()"
        self.last_client.execute(code, silent=True)

    def kill(self) -> None:
        """End the process at once. Any thread may call this."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()

    def close(self, now: bool) -> None:
        """End the process, after letting it close its files unless it is to end `now`."""
        if now:
            self.kill()
        with suppress(RuntimeError):  # It had died already.
            self.shutdown_kernel(now=now)
        self.scratch.cleanup()


class Kernels:
    """Lends kernels to `n_runs` runs that share some `cores`. They all end with its `with` block.

    `folder` is that of a user's notebooks, or None for nglab's own.
    """

    def __init__(self, n_notebooks: int, folder: Path | None, cores: int, n_runs: int = 1) -> None:
        share = max(1, cores // max(1, n_runs))
        self.at_once = max(1, min(share, n_notebooks))  # Notebooks of one run.
        self.threads, self.folder = share // self.at_once, folder
        self._count = min(cores, n_notebooks * n_runs)
        self._idle: list[Kernel] = []

    def __enter__(self) -> Self:
        try:
            while len(self._idle) < self._count:
                early = _spare and not self.folder
                self._idle.append(_spare.pop() if early else Kernel(self.threads, self.folder))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().close(now=True)

    @contextmanager
    def lend(self) -> Iterator[Kernel]:
        """A kernel for one notebook. One in which a notebook has failed is not lent again."""
        try:
            kernel = self._idle.pop()
        except IndexError:
            kernel = Kernel(self.threads, self.folder)
        failed = True
        try:
            yield kernel
            failed = False
        finally:
            if kernel.last_client:
                kernel.last_client.stop_channels()
            if failed or self.folder:
                kernel.close(now=failed)
            else:
                self._idle.append(kernel)


@contextmanager
def head_start(wanted: bool) -> Iterator[None]:
    """Start one kernel for nglab's own notebooks now, while this process has its imports ahead."""
    _spare.extend([Kernel(1, None)] if wanted else [])
    try:
        yield
    finally:
        while _spare:
            _spare.pop().close(now=True)
