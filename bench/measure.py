"""Times whole processes and their peak memory."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

# A process starts out with the peak of the one that forked it, so a small one does the measuring.
MEASURER = """import os, resource, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silent), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024)"""

Words = Sequence[str | Path]


@dataclass
class Measured:
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


def measure(words: Words, statuses: Sequence[int] = (0,), folder: Path | None = None) -> Measured:
    """One run, under a limit of 256 descriptors."""
    status, seconds, mib = subprocess.check_output([sys.executable, "-S", "-c", MEASURER, *words], cwd=folder).split()
    if int(status) not in statuses:
        raise SystemExit(f"{' '.join(map(str, words))} exited with {int(status)}")
    return Measured(float(seconds), float(mib))


def in_turns(commands: Sequence[Words], repeats: int, before: Callable[[], None] = lambda: None) -> list[Measured]:
    """The median time and largest peak of each command. Taking turns spreads the machine's moods over all of them."""
    def once(words: Words) -> Measured:
        before()
        return measure(words, (0, 1))

    rounds = [[once(words) for words in commands] for _ in range(repeats + 1)]  # the first warms up
    return [Measured(statistics.median(run.seconds for run in runs), max(run.mib for run in runs))
            for runs in zip(*rounds[1:])]


def evict(folder: Path) -> None:
    """Drops the content of the files from the page cache. Their names and inodes stay cached."""
    os.sync()
    for parent, _, names in os.walk(folder):
        for name in names:
            descriptor = os.open(os.path.join(parent, name), os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)
