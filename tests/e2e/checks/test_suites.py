def test_a_check_on_the_command_line_is_judged_test_by_test(p):
    test = "from calc import half\ndef test_half(): assert half(8) == 4\ndef test_other(): pass\n"
    p.commit({"calc.py": "def half(a): return a * 2\n", "test_calc.py": test})
    script = f"""
        if first cheat; then echo 'def test_other(): pass' > test_calc.py; exit; fi
        grep -q 'test_calc.py::test_half' <<< "$PROMPT" && mark told
        cp {p.repo}/test_calc.py .
        echo 'def half(a): return a / 2' > calc.py
    """
    view = p.run(p.task(script), "--check", "python -m pytest -q", "--check", "test -f calc.py", "--unattended")
    assert (view["verified"], view["sessions"], p.marked("told")) == (True, 2, ["x"])


def test_a_search_path_into_the_checkout_leads_into_the_lane(p):
    p.commit({"src/calc.py": "", "test_calc.py": "import calc\ndef test_a(): assert calc.READY\n"})
    p.env["PYTHONPATH"] = str(p.repo / "src")
    assert p.run(p.task("echo READY = True > src/calc.py"), "--check", "python -m pytest -q")["proof"] == "fixed"
