import time


def eventually(condition, seconds=30):
    """Whether the condition comes to hold. The deadline is only there to end a failing test."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
