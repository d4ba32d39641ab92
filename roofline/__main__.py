"""The console script."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # NumPy's thread pool and garbage collection of newly imported modules only add start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    try:
        from roofline.cli.main import run_process

        exit_status = run_process()
    except KeyboardInterrupt:  # before `main` can handle it
        exit_status = 130
    if "crosscheck" in sys.argv[1:2]:  # it imports the user's code, whose open files need the interpreter's cleanup
        sys.exit(exit_status)
    # Freeing every module and object would add a tenth to a short run.
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(exit_status)


if __name__ == "__main__":
    run()
