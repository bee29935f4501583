"""Whether a sweep fits the memory of this machine."""

from dominosweep.pipeline.sweeps.sweep import Sweep


def free_bytes() -> int:
    """The memory that is available, within any limit that a container or batch job sets."""
    import psutil
    from distributed.system import MEMORY_LIMIT

    return int(min(psutil.virtual_memory().available, MEMORY_LIMIT))


def refuse_if_too_large(sweep: Sweep) -> None:
    """Let the job refuse a sweep that is about to be computed here.

    The parameters cannot do so themselves: a run made on a large machine must open on a small one.
    """
    if sweep.job.check_memory is not None:
        sweep.job.check_memory(sweep.params, free_bytes())
