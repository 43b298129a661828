import time


def until(condition, timeout=60, what="", meanwhile=lambda: None):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {timeout} s. {what() if callable(what) else what}"
        meanwhile()
        time.sleep(0.02)
    return value
