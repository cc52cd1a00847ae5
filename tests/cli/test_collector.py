import subprocess
import sys

PROGRAM = """
import gc, weakref
from kueue_board.cli import collector

class Thing: ...

collector._LONGEST_PAUSE = -1
collector.limit_pauses()
plain, cyclic = Thing(), Thing()
cyclic.itself = cyclic
alive = [weakref.ref(plain), weakref.ref(cyclic)]
gc.collect(0)
del plain, cyclic
gc.collect()
print([each() is not None for each in alive])
collector._THAW_SECONDS = -1
gc.collect(0)
collector._THAW_SECONDS = 3600
gc.collect(0)
gc.collect()
print([each() is not None for each in alive])
"""


def test_survivors_of_a_slow_collection_are_freed_at_once_or_if_cyclic_at_the_next_thaw():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True, timeout=120)
    assert done.stdout.splitlines() == ["[False, True]", "[False, False]"]
