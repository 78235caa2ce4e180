from doggedly.model.questions import Question
from doggedly.rules.answers import chosen, question_id, take_given


def test_a_question_id_depends_on_visit_key_and_commit():
    ids = [question_id(visit, key, commit) for visit in (1, 2) for key in "ab" for commit in ("c1", "c2", None)]
    assert len(set(ids)) == 12
    assert ids[0] == question_id(1, "a", "c1")


def test_case_and_spaces_do_not_matter_unless_they_tell_choices_apart():
    question = Question(id="q", text="?", choices=["Approve", "mb", "MB"])
    typed = [" approve\r\n", "MB", "Mb", "appr", ""]
    assert [chosen(question, text) for text in typed] == ["Approve", "MB", None, None, None]
    assert chosen(Question(id="q", text="?"), " any text ") == " any text "


def test_given_answers_are_used_once_and_in_order():
    given = {"one": "yes", "many": ["a", "b"], "none": []}
    taken = [take_given(given, key) for key in ("one", "one", "many", "many", "many", "none")]
    assert (taken, given) == (["yes", None, "a", "b", None, None], {})
