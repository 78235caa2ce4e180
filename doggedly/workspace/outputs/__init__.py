"""The files that a run hands over besides its branch."""
