"""Process-level utilities: a parallel map, the available core count, SIGTERM handling and garbage collection."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def count_available_cores() -> int:
    """Return the number of cores allowed by the process's CPU affinity and its cgroup CPU quota."""
    core_count = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        core_count = min(core_count, max(1, quota // period))
    return core_count


@contextmanager
def disable_gc() -> Iterator[None]:
    """Disable the cyclic garbage collector. Rescanning a large graph's long-lived objects doubles its analysis time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Raise `SystemExit(143)` on SIGTERM so that cleanup code runs, unless the application handles the signal."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def map_tasks[T, R](function: Callable[[T], R], tasks: Sequence[T], worker_count: int) -> Generator[R]:
    """Yield `function(task)` for each task, in order, using `worker_count` processes if that is at least 2.

    `function`, the tasks and the results must be picklable, and not defined in `__main__`. Closing the generator
    kills the workers. Each worker has its own pipe, so killing one is safe at any time; `ProcessPoolExecutor` shares
    one result pipe, and deadlocks if a worker is killed while writing to it.
    """
    if worker_count < 2:
        yield from map(function, tasks)
        return
    from multiprocessing.connection import wait

    with ExitStack() as stack:
        idle_connections: list[Any] = [_start_worker(stack, function) for _ in range(worker_count)]
        running: dict[Any, int] = {}  # task index by connection
        outcomes: dict[int, tuple[R, Exception | None]] = {}
        next_index = 0
        for index in range(len(tasks)):
            try:
                while index not in outcomes:
                    ready_connections: list[Any] = wait(list(running)) if running else []
                    for connection in ready_connections:
                        outcomes[running.pop(connection)] = connection.recv()
                        idle_connections.append(connection)
                    while idle_connections and next_index < len(tasks):
                        connection = idle_connections.pop()
                        connection.send(tasks[next_index])
                        running[connection] = next_index
                        next_index += 1
            except EOFError, OSError:
                raise ChildProcessError("A worker process exited unexpectedly. It may be out of memory.") from None
            result, error = outcomes.pop(index)
            if error is not None:
                raise error
            yield result


def _start_worker(stack: ExitStack, function: Callable[[Any], Any]) -> Any:
    """Start a worker process, register its termination on `stack`, and return the connection to it."""
    import multiprocessing

    # A forked worker needs no imports, but fork is safe only on Linux and in a single-threaded process.
    use_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork") if use_fork else multiprocessing.get_context("spawn")
    parent_connection, worker_connection = context.Pipe()
    stack.enter_context(parent_connection)
    process = context.Process(target=_run_worker, args=(worker_connection, function), daemon=True)
    with worker_connection, _block_stop_signals(), _hide_main_module():
        process.start()
        stack.callback(process.join)
        stack.callback(process.kill)
    return parent_connection


@contextmanager
def _block_stop_signals() -> Iterator[None]:
    """Block SIGINT and SIGTERM. A new worker inherits the mask, so neither interrupts its start-up."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


@contextmanager
def _hide_main_module() -> Iterator[None]:
    """Prevent a spawned worker from importing `__main__`, which would rerun a script that has no main guard."""
    main_module = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main_module


def _run_worker(connection: Connection, function: Callable[[Any], Any]) -> None:
    """Apply `function` to the tasks received on `connection` until the parent kills this process or exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent handles it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            connection.send(_run_task(function, connection.recv()))


def _run_task[T, R](function: Callable[[T], R], task: T) -> tuple[R | None, Exception | None]:
    try:
        return function(task), None
    except Exception as error:
        import traceback

        error.add_note(f"In a worker process:\n{traceback.format_exc()}")  # pickling drops the traceback
        return None, error


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
