"""The soak's job file. Its items sleep for $SOAK_SLEEP seconds, so a long run costs little."""

import os
import time

import dominosweep


@dominosweep.function_job(size=300, columns={"square": int, "word": str})
def squares(n):
    time.sleep(float(os.environ["SOAK_SLEEP"]))
    return [{"square": n * n + copy, "word": f"w{n}"} for copy in range(n % 3)]


@dominosweep.row_job(columns={"length": int})
def lengths(name):
    time.sleep(float(os.environ["SOAK_SLEEP"]))
    return len(name)
