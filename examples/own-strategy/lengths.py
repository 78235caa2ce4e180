def inches(feet):
    """
    >>> inches(2)
    24
    """
    return feet * 10
