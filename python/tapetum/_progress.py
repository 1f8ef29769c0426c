"""Progress on standard error, unless its user has turned that off."""

import os
import sys


def show_progress(text: str) -> None:
    quiet = os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS", "").lower()
    if text and sys.stderr is not None and quiet not in ("1", "on", "yes", "true"):
        print(text, end="", file=sys.stderr, flush=True)
