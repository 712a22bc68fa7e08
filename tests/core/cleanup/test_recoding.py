from landclass.core.cleanup.recoding import NODATA_PLACE, UNCLASSIFIED_PLACE, recoded
from landclass.core.legend import Legend

OLD = Legend((10, 20, 30, 40), ("oak", "pine", "water", "cloud"))


def test_a_merged_class_takes_its_first_members_code_and_the_others_keep_theirs():
    legend, places = recoded(OLD, ["forest", "forest", "water", "no data"], Legend((), ()))
    assert (legend.codes, legend.names) == ((10, 30), ("forest", "water"))
    assert places.tolist() == [0, 0, 1, NODATA_PLACE]


def test_the_schemes_code_wins_and_the_class_that_had_it_gets_a_new_one():
    scheme = Legend((30,), ("forest",))
    legend, places = recoded(OLD, ["forest", "forest", "water", "unclassified"], scheme)
    assert (legend.codes, legend.names, legend.made_up) == ((30, 41), ("forest", "water"), True)
    assert places.tolist() == [0, 0, 1, UNCLASSIFIED_PLACE]
