"""What people read: terminal summaries, progress and the HTML report."""

from importlib import import_module

from mr_algos.errors import UsageError


def require_plots() -> None:
    """Refuse --report before any work is done, if its pictures could not be drawn afterwards."""
    try:
        import_module("matplotlib.figure")
    except ImportError as error:
        raise UsageError(f"--report needs the `plots` extra ({error}); run `pip install matplotlib`") from None
