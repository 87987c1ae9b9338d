"""The one clock of a call. A position is a count of samples since the agent joined."""

import asyncio

_OVERDUE_S = 0.002
_LONGEST_CATCH_UP_S = 0.05


class Clock:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._loop = asyncio.get_running_loop()
        self._zero: float | None = None
        self._due: float | None = None
        self._caught_up = 0.0
        self._woke = self._stall_began = 0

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
    def stalled_since(self) -> int | None:
        """Set if this process has just been held up: what it reads now may have come any time since then."""
        now = self._loop.time()
        if now < self._caught_up:
            return self._stall_began
        return self._woke if self._due is not None and now > self._due + _OVERDUE_S else None

    async def wait_for(self, position: int) -> None:
        """Sleep until a tick is due. Deadlines count from the start, so lateness never adds up."""
        assert self._zero is not None
        self._due = self._zero + position / self.rate
        await asyncio.sleep(max(self._due - self._loop.time(), 0))
        if (late_s := self._loop.time() - self._due) > _OVERDUE_S:
            if position > self._woke:  # and not one of the ticks that catch up on an earlier stall
                self._stall_began = self._woke
            # What held us up may also have held up an agent on this machine, which catches up after us.
            self._caught_up = max(self._caught_up, self._loop.time() + min(2 * late_s, _LONGEST_CATCH_UP_S))
        self._woke = self.now
