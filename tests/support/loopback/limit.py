"""A limit on requests a minute."""

import threading
import time


class RateLimit:
    """A token bucket that starts full. It holds ``burst`` requests: by default, one second's worth."""

    def __init__(self, per_minute, burst=None, clock=time.monotonic):
        self._per_second = per_minute / 60
        self._size = burst or max(1, self._per_second)
        self._left = self._size
        self._clock = clock
        self._filled_at = clock()
        self._lock = threading.Lock()

    def take(self):
        """Admit a request and return 0, or return the seconds until one would be admitted."""
        with self._lock:
            now = self._clock()
            self._left = min(self._size, self._left + (now - self._filled_at) * self._per_second)
            self._filled_at = now
            if self._left < 1:
                return (1 - self._left) / self._per_second
            self._left -= 1
            return 0
