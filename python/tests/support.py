"""Kernels whose times and results the tests know."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from wavelaunch import tune_kernel

# It says that it took `cost` milliseconds.
SCALE = """
#ifndef cost
#define cost 1
#endif
#ifndef offset
#define offset 0
#endif
float scale(float *y, const float *x, int n) {
    for (int i = 0; i < n; i++) y[i] = 2 * x[i] + offset;
    return cost;
}
"""

X = np.arange(1, 101, dtype=np.float32)
ANSWER = [2 * X, None, None]


def arguments():
    return [np.zeros_like(X), X, np.int32(X.size)]


def tune(tune_params, source=SCALE, **options):
    return tune_kernel("scale", source, X.size, arguments(), tune_params, **{"quiet": True, **options})


def column(results, name):
    return [result.get(name) for result in results]


def failures(results):
    return [result.get("wavelaunch_failure", {}).get("kind") for result in results]


# The scripts of the current test, which leaves them running if it fails.
STARTED = []


def start_script(text, **options):
    """Runs Python that has this module's names."""
    start = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from support import *\n"
    # A shell starts a background job with SIGINT ignored, and Python would leave it so.
    start += "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    STARTED.append(subprocess.Popen([sys.executable, "-u", "-c", start + text], text=True, **options))
    return STARTED[-1]


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it did not come about"
        time.sleep(0.02)
