"""Telling whether another process is still alive."""


def start_time(pid: int) -> float | None:
    """When a live process started, or 0 if the system will not say. None if it is dead."""
    import psutil  # slow to import, and only needed for a held lock or after a crash

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return 0.0
