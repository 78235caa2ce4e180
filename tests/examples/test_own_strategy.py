def test_each_file_is_tried_until_its_check_passes(p, example):
    script = """
        if [[ $PROMPT == *"only lengths.py"* ]]; then sed -i 's/10/12/' lengths.py
        elif [[ $PROMPT == *"failed its check"*png* ]]; then sed -i 's/split())/split()).upper()/' words.py; fi
        mark sessions
    """
    view = p.run(example("own-strategy", script))
    assert (view["verified"], len(p.marked("sessions"))) == (True, 3)
    assert "upper" in p.read(view, "words.py")
