"""Reads the lines of an order feed, such as `A-17,3`."""


def read(line):
    """The article and the quantity. Raises ValueError for a line that it cannot read."""
    article, quantity = line.split(",")
    return article.strip(), int(quantity)
