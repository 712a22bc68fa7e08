import numpy as np
import pytest

from landclass.core.accuracy.matching import Merges, Side, match_classes
from landclass.core.errors import LandClassError
from landclass.core.legend import Legend, classes_of

MAP = Legend((1, 2), ("Forest", "Water"))


def partners(reference, mapped=MAP, merges=None, **side):
    """The name under which each class of the reference is counted."""
    matched = match_classes(
        Side("map", mapped), Side("sites", reference, **side), merges or Merges(), np.ones(2, bool)
    )
    return [matched.legend.names[place] for place in matched.of_reference[:-1]]


def test_names_come_before_codes():
    assert partners(Legend((1, 2), ("water", "Bog"))) == ["Water", "Bog"]


def test_a_code_counts_where_it_has_no_name():
    assert partners(Legend((2, 3), ("Class 2", "3"))) == ["Water", "3"]


def test_codes_still_count_beside_a_name():
    assert partners(classes_of([2, "other"])[0]) == ["Water", "other"]


def test_made_up_codes_never_count():
    with pytest.raises(LandClassError, match="trained with class names"):
        partners(classes_of([1, 2])[0], mapped=classes_of(["Forest", "Water"])[0])


def test_names_that_may_be_anything_decide_nothing():
    sites = Legend((1, 2, 3), ("Water", "Ana", "Forest"))
    assert partners(sites, by_code=True, names_are_classes=False) == ["Forest", "Water", "3"]


def test_two_legends_for_the_same_codes_are_refused():
    assert partners(Legend((1,), ("1 - forest",)), by_code=True) == ["Forest"]
    with pytest.raises(LandClassError, match="1 is “Forest” and “Wetland”"):
        partners(Legend((1, 2), ("Wetland", "Water")), by_code=True)


def test_merging_one_side():
    merges = Merges(reference={"oak": "Forest", 7: "Water"})
    assert partners(Legend((5, 7), ("Oak", "7")), merges=merges) == ["Forest", "Water"]


def test_codes_that_a_table_translates_may_have_other_names():
    sites = Legend((1, 2, 3), ("Lake", "Oak", "Pine"))
    table = {1: "Water", 2: "Forest", 3: "Forest"}
    # The map has only the merged names, so a table for both sides is about the sites' codes.
    for merges in (Merges(reference=table), Merges(table, table)):
        assert partners(sites, merges=merges, by_code=True) == ["Water", "Forest", "Forest"]
    with pytest.raises(LandClassError, match="2 is “Water” and “Oak”"):
        partners(sites, merges=Merges(reference={1: "Water"}), by_code=True)
    with pytest.raises(LandClassError, match="1 is “Bog” and “Lake”"):
        partners(sites, Legend((1, 2), ("Bog", "Heath")), Merges(table, table), by_code=True)
