"""Settings for the whole process, which only the command line may choose: output, and memory."""

import atexit
import ctypes
import errno
import gc
import io
import os
import platform
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from agreement_core.support.text import as_text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_NOBODY_READS = {errno.EPIPE, errno.ECONNRESET, errno.EBADF}


def leave_ascii_locale() -> None:
    """Restarts in Python's UTF-8 mode if the locale cannot spell a name such as Müller.csv."""
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.ignore_environment:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONUTF8": "1"})


def name_that_is_not_text() -> str | None:
    """Returns an argument, or else the current folder, whose bytes are not UTF-8."""
    names = [*sys.argv[1:], str(Path.cwd())]
    return next((as_text(name) for name in names if as_text(name) != name), None)


def prepare_streams() -> None:
    """Makes output UTF-8, and discards it if nobody reads, so the exit status stays the same."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # This takes the closed descriptor's number, which the ledger could get otherwise.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(
                sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w", closefd=False)
            )
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not stream.isatty():
            stream = io.TextIOWrapper(
                io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False)),
                line_buffering=stream.line_buffering or stream.write_through,
            )
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        setattr(sys, name, stream)


class _Output(io.FileIO):
    """A file or pipe that takes what is written even after its reader has gone."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in _NOBODY_READS:
                raise
            return memoryview(data).nbytes


class _UnusedPackages:
    """Hides packages that no command uses, but that Pandera and DuckDB load where installed."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("pandas", "hypothesis"):  # together, a quarter of a small job's time
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def tune_process() -> None:
    # The matrices are small, and idle BLAS threads spin on the cores that Polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Polars hands freed memory back within a second, and the next part faults it in afresh.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000,muzzy_decay_ms:0")
    sys.meta_path.insert(0, _UnusedPackages())
    # Importing makes a million objects that never die, and a run makes little cyclic garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # By default each large array is handed back to the kernel, and the next faults in afresh.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
