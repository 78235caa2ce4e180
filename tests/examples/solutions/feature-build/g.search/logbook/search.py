def search(entries, word):
    return [entry for entry in entries if word.casefold() in entry.note.casefold()]
