from landclass.core.accuracy.interpreters import interpreter_agreement
from landclass.core.legend import Legend

LEGEND = Legend((1, 2), ("Forest", "Water"))


def test_a_code_and_its_name_agree_and_a_lone_answer_does_not_count():
    first = [1, "water", "Water", "bog", "Forest", None]
    second = ["forest", 2, "Forest", "Forest", "", "Water"]
    agreement = interpreter_agreement(first, second, [False] * 3 + [True] * 3, LEGEND)
    assert (agreement.points, agreement.share.value, agreement.unsettled) == (4, 0.5, 1)
    assert agreement.disputes == {("Water", "Forest"): 1, ("bog", "Forest"): 1}
    assert interpreter_agreement([1], [None], [False], LEGEND) is None
