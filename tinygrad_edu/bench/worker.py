"""A contender's own process. It answers the runner's requests, one line of JSON for each."""

import json
import os
import pkgutil
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from .contenders import CASES, NETWORKS
from .timing import call_times


class Worker:
    call: Callable[[], Any]

    def prepare(self, function: str, name: str) -> dict[str, Any]:
        """Build a case, and make its first calls. Their results show whether it is right."""
        start, case = time.perf_counter(), CASES[name]
        self.call = pkgutil.resolve_name(function)(case)
        setup, results, times = time.perf_counter() - start, [], []
        for _ in range(8 if case.kind in NETWORKS else 3):
            times += call_times(lambda: results.append(self.call()), 0)
        # The slowest, because a contender may put off compiling to its second call.
        return {"setup": setup, "first_call": max(times), "results": _digest(results)}

    def measure(self, seconds: float) -> float:
        return median(call_times(self.call, seconds))

    def peak_memory(self) -> int | None:
        if sys.platform == "win32":
            return None
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024


def _digest(result: Any) -> list[float]:
    """One number for each array. The weights make it depend on the order of the entries."""
    if isinstance(result, list | tuple):
        return [*_digest(part) for part in result]
    if result is None:
        return []
    entries = np.ravel(result.detach().numpy() if hasattr(result, "detach") else result)
    return [float(np.abs(entries) @ np.linspace(1, 2, entries.size))]


def _wait_until_idle() -> None:
    """Thread pools spin for a while after their work, which would slow whoever is timed next."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not pass for an answer
    worker = Worker()
    for line in sys.stdin:
        request, *args = json.loads(line)
        try:
            answer = {"answer": getattr(worker, request)(*args)}
        except Exception as error:  # one contender's failure must not end the whole run
            answer = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        _wait_until_idle()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
