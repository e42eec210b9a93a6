"""A connection to PostgreSQL that gives up on a server that has stopped answering.

The kernel of a frozen server still acknowledges packets, so no TCP timeout ends the wait, and the server cannot enforce
a statement_timeout. Only the client's clock is left.
"""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")
ANSWER_S = 20.0


class WatchedConnection(psycopg.Connection[Any]):
    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """Every query, commit and rollback waits here."""
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: PQGen[T]) -> PQGen[T]:
        """Only silence counts, so a long answer may take its time. psycopg resumes this several times a second."""
        heard_s = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    heard_s = time.monotonic()
                elif time.monotonic() - heard_s > ANSWER_S:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server does not answer")
                awaited = exchange.send(ready)
        except StopIteration as done:
            answer: T = done.value
            return answer
