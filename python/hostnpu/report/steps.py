"""The times of the optimisers' steps, in bounded memory."""

from hostnpu.report.model import Steps

MAX_TIMES = 1000


class StepLog:
    """Keeps every step's time until there are too many, then every second one, and so on."""

    def __init__(self) -> None:
        self._count = 0
        self._every = 1
        self._times: list[float] = []

    def add(self, seconds: float) -> None:
        self._count += 1
        if self._count % self._every == 0:
            self._times.append(seconds)
        if len(self._times) > MAX_TIMES:
            self._times, self._every = self._times[1::2], 2 * self._every

    def steps(self) -> Steps:
        return Steps(count=self._count, every=self._every, times=list(self._times))
