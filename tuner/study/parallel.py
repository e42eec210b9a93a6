"""`--parallel`: more workers of the same study, each in a thread with a runner and a connection of its own."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from objectives.errors import MachineError, OutOfTime
from objectives.runner import Runner
from tuner.storage.claims import Claims
from tuner.storage.study_handle import StudyHandle
from tuner.study.worker import Study


@contextmanager
def more_workers(first: Study, count: int, deadline_s: float, search: Callable[[Study], None]) -> Iterator[None]:
    """They search for as long as the block lasts, and their last trials are waited for. An error ends those at once."""

    def work(runner: Runner) -> None:
        handle = StudyHandle(first.handle.store.another(), first.handle.name)
        try:
            with suppress(OutOfTime), Claims(handle, deadline_s) as claims:
                search(replace(first, runner=runner, handle=handle, claims=claims))
        except MachineError as error:
            first.listener.notice(f"One of the parallel workers has stopped, and the others go on. {error}")

    with ThreadPoolExecutor(max(1, count)) as threads, ExitStack() as runners:
        workers = [threads.submit(work, runners.enter_context(closing(first.runner.another()))) for _ in range(count)]
        yield
        for worker in workers:
            worker.result()
    first.handle.refresh()
