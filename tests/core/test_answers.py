from doggedly.core.answers import chosen, is_ahead, question_id, take_given, take_resent
from doggedly.model.payloads.questions import Answer, Question


def asked(visit=1, tree=None, **fields):
    question = Question(**{"id": "", "text": "?"} | fields)
    question.id = question_id(visit, question, tree)
    return question


def test_a_question_id_depends_on_its_visit_and_subject():
    others = [asked(2), asked(key="a"), asked(goal="g"), asked(commit="c"), asked(tree="t"), asked(text="Sure?")]
    assert len({question.id for question in (asked(), asked(), *others)}) == 7


def test_a_goals_question_keeps_its_id_when_the_same_files_are_merged_and_checked_anew():
    first, again = (asked(key="g", goal="g", tree="t", commit=f"c{n}", text=f"It took {n} s.") for n in (1, 2))
    assert first.id == again.id


def test_resent_answers_go_to_their_own_subject_one_visit_at_a_time():
    sent = [(asked(1, key="b"), "other"), (asked(2), "typo"), (asked(2), "first"), (asked(3), "second")]
    resent = [Answer(question=question.id, choice=choice) for question, choice in sent]
    assert [is_ahead(answer, 2) for answer in resent] == [False, False, False, True]
    taken = [[(a.question, a.choice) for a in take_resent(resent, asked(visit))] for visit in (1, 2, 3)]
    assert taken == [[(asked(1).id, "typo"), (asked(1).id, "first")], [(asked(2).id, "second")], []]
    assert [answer.choice for answer in resent] == ["other"]


def test_case_and_spaces_do_not_matter_unless_they_tell_choices_apart():
    question = Question(id="q", text="?", choices=["Approve", "mb", "MB"])
    typed = [" approve\r\n", "MB", "Mb", "appr", ""]
    assert [chosen(question, text) for text in typed] == ["Approve", "MB", None, None, None]
    assert chosen(Question(id="q", text="?"), " any text ") == " any text "


def test_given_answers_are_used_once_and_in_order():
    given = {"one": "yes", "many": ["a", "b"], "none": []}
    taken = [take_given(given, key) for key in ("one", "one", "many", "many", "many", "none")]
    assert (taken, given) == (["yes", None, "a", "b", None, None], {})
