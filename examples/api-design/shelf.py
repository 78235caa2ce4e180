class AlreadyLent(Exception):
    pass


class Shelf:
    """Tools, and who has each. An unknown tool raises KeyError."""

    def __init__(self, *tools):
        self.holders = dict.fromkeys(tools)

    def lend(self, tool, member):
        if self.holders[tool] is not None:
            raise AlreadyLent(tool)
        self.holders[tool] = member

    def take_back(self, tool):
        member, self.holders[tool] = self.holders[tool], None
        return member
