def seconds(text):
    """The length of a duration such as `90s`."""
    return int(text.removesuffix("s"))
