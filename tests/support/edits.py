"""For the tests of the suite gate."""


def edit(old, new, file="tests/test_calc.py"):
    return f"sed -i.bak 's|{old}|{new}|' {file}; rm {file}.bak\n"


def standing(verdict):
    if verdict.passed:
        return "pass"
    return "person" if verdict.needs_person else "blocked" if verdict.regressed else "red"
