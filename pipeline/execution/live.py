"""Finding the clients that are at work on a run, and stopping them."""

import time
from collections.abc import Callable, Sequence

from dominosweep.pipeline.errors import RunFailed
from dominosweep.pipeline.execution.client_jobs import ClientJobs, private_folder, still_queued
from dominosweep.pipeline.files.storage import Store
from dominosweep.pipeline.runs.activity import Activity, activities

STOP_SECONDS = 90.0


def live_clients(records: list[Activity]) -> list[Activity]:
    """One record for each client that is at work, or waits in a batch queue."""
    working = {each.client: each for each in records if each.batch_job is None and each.is_alive}
    chains = [each for each in records if each.batch_job is not None]
    return [*working.values(), *still_queued([c for c in chains if c.client not in working])]


def stop(stores: Sequence[Store]) -> int:
    """Ask every client of the runs to end, wait until they have, and return how many there were.

    The request is a file in each run's folder, so it can be made from any machine.
    """
    asked: list[tuple[Store, Activity]] = []
    chains: list[tuple[Store, Activity]] = []
    for store in stores:
        records = activities(store)
        chains += [(store, each) for each in records if each.batch_job]
        for client in live_clients(records):
            store.write(client.stop_file, b"")
            asked.append((store, client))
    # A client ends its work on all its runs at once, so it is enough to watch one of them.
    clients = {client.client: (store, client) for store, client in asked}

    def at_work() -> list[Activity]:
        return [
            record
            for store, client in clients.values()
            for record in activities(store)
            if record.client == client.client and record.batch_job is None
            # A detached process has nothing else to do, so it is awaited to its very end.
            if record.is_alive or (record.log is not None and record.process_exists())
        ]

    stubborn = _wait_for_none(at_work)
    for client_id in {chain.client for _, chain in chains}:
        ClientJobs(private_folder(client_id)).end()
    for store, chain in chains:
        chain.save(store, 0)
    if stubborn := [each for each in stubborn if each.client not in {c.client for _, c in chains}]:
        raise RunFailed(
            f"The client on {stubborn[0].host}, process {stubborn[0].pid}, has not answered in "
            f"{STOP_SECONDS:.0f} s. It will stop when it can; to kill it is safe."
        )
    return len(clients)


def _wait_for_none(remaining: Callable[[], list[Activity]]) -> list[Activity]:
    deadline = time.monotonic() + STOP_SECONDS
    while (found := remaining()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return found
