"""The Slack bot: a client like any other, which no run needs to stay alive."""
