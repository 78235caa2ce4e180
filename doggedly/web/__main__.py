"""The dashboard in the background. It prints its URL, and exits once no page has been open for a while."""

import os
import sys

if __name__ == "__main__" and not os.fork():
    from doggedly.host.settings import Settings
    from doggedly.web.discovery import home_token
    from doggedly.web.server import serve

    def detach(url: str) -> None:
        print(url, flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    settings = Settings()
    serve(settings, home_token(settings), "127.0.0.1", 0, detach, idle_seconds=settings.idle_seconds)
