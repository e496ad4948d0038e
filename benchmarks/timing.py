"""Timing and printing shared by the benchmarks."""

import statistics
import subprocess
import sys
import time


def seconds(job, repeats=1):
    """The median wall time of `job()`. Warm it up first if it compiles."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_gigabytes(code):
    """The peak resident memory of a fresh Python process that runs `code` (Linux)."""
    probe = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", code + probe], capture_output=True, text=True, check=True
    )
    return int(done.stdout.split()[-1]) * 1024 / 1e9


def show(job, figure, unit, at_most=None, at_least=None):
    """Print one figure, beside its target if it has one."""
    verdict = ""
    if at_most is not None:
        verdict = f"target ≤ {at_most:g}: {'met' if figure <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target ≥ {at_least:g}: {'met' if figure >= at_least else 'MISSED'}"
    print(f"{job:<62} {figure:>9.3g} {unit:<16} {verdict}", flush=True)
