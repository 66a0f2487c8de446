"""Where joblib's work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import joblib

from fabinspect.errors import InputError
from fabinspect.progress import track

ALL_CORES = -1

Item = TypeVar("Item")
Value = TypeVar("Value")


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    with ExitStack() as stack:
        if cluster is None:
            stack.enter_context(joblib.parallel_config(n_jobs=jobs or ALL_CORES))
        else:
            try:
                from distributed import Client

                stack.enter_context(Client(cluster, timeout=10))
            except ImportError:
                raise InputError("--cluster needs fabinspect's `cluster` extra") from None
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {cluster}: {error}") from None
            stack.enter_context(joblib.parallel_config("dask", n_jobs=jobs or ALL_CORES))
        yield


def in_parallel(work: Callable[[Item], Value], items: Sequence[Item], description: str) -> list[Value]:
    """On the command's `workers`, in order and under a progress bar."""
    values = joblib.Parallel(return_as="generator")(map(joblib.delayed(work), items))
    return list(track(values, description, len(items)))
