"""The one clock of a call. A position is a count of samples since the agent joined."""

import asyncio

_OVERDUE_S = 0.002
_CATCH_UP_S = 0.003


class Clock:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._loop = asyncio.get_running_loop()
        self._zero: float | None = None
        self._due: float | None = None
        self._caught_up = 0.0
        self.on_time_at = 0
        """The last tick before any stall that is still being caught up on."""

    def start(self) -> None:
        self._zero = self._loop.time()

    @property
    def started(self) -> bool:
        return self._zero is not None

    @property
    def now(self) -> int:
        return 0 if self._zero is None else round((self._loop.time() - self._zero) * self.rate)

    @property
    def now_ms(self) -> float:
        return round(self.now * 1000 / self.rate, 1)

    @property
    def stalled(self) -> bool:
        """Whether this process has just been held up, so that what it reads now may have come earlier."""
        now = self._loop.time()
        return now < self._caught_up or (self._due is not None and now > self._due + _OVERDUE_S)

    async def wait_for(self, position: int) -> None:
        """Sleep until a tick is due. Deadlines count from the start, so lateness never adds up."""
        assert self._zero is not None
        self._due = self._zero + position / self.rate
        await asyncio.sleep(max(self._due - self._loop.time(), 0))
        if self._loop.time() > self._due + _OVERDUE_S:
            self._caught_up = self._loop.time() + _CATCH_UP_S
        elif not self.stalled:
            self.on_time_at = position
