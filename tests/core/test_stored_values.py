"""Checked reading of stored values, and options by name."""

import json

import pytest

from landclass.core.choices import Switch
from landclass.core.legend import Legend
from landclass.core.stored import DAMAGE, read_array, read_legend, read_number, write_legend

LEGEND = Legend((0, -3), ("forêt", "water"), False, ("#00aa00", "#0000ff"))


def test_an_array_has_the_shape_that_is_asked_for():
    assert read_array({"a": [[1, 2], [3, 4]]}, "a", None, 2).tolist() == [[1, 2], [3, 4]]
    assert read_number({"a": 0}, "a", least=0) == 0


@pytest.mark.parametrize(
    "value",
    [[1, 2], [[1, 2, 3]], [[1, 2], [3]], [[]], [[1, None]], [[1, "x"]], [[1, 10**400]], [[1, -1]]],
)
def test_any_other_array_is_damage(value):
    with pytest.raises(DAMAGE):
        read_array({"a": value}, "a", None, 2, least=0)


def test_a_legend_survives_json():
    assert read_legend(json.loads(json.dumps(write_legend(LEGEND)))) == LEGEND


@pytest.mark.parametrize(
    "change",
    [{"codes": [1, 1]}, {"codes": [1, True]}, {"names": ["a"]}, {"colours": ["#000000", '"><b>']}],
)
def test_a_legend_with_a_bad_part_is_damage(change):
    with pytest.raises(DAMAGE):
        read_legend({**write_legend(LEGEND), **change})


def test_a_switch_goes_by_its_public_name():
    assert {str(switch): switch.forced for switch in Switch} == {
        "auto": None,
        "yes": True,
        "no": False,
    }
