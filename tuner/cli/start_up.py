"""Cuts what the libraries cost a process that may end within a second."""

import atexit
import gc
import os
import sys


def start_quickly() -> None:
    """For the `flink-tuner` process only, and before any heavy import."""
    if "numpy" in sys.modules:  # `main` was called by a program that is already running
        return
    # Imports make many objects and free hardly any, so the default of 700 searches them over and over.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.argv[1:2] in (["show"], ["status"], ["apply"]):
        # Idle BLAS threads spin, and these commands multiply no matrices.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
