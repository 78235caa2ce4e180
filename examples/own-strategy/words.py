def initials(name):
    """
    >>> initials("portable network graphics")
    'PNG'
    """
    return "".join(word[0] for word in name.split())
