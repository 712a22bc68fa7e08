"""What became what, the removal of small changes, and borders of fill."""

import numpy as np
import pytest
from scipy import ndimage

from landclass.core.change.fill_border import may_be_fill
from landclass.core.change.small_changes import without_small_changes
from landclass.core.change.transitions import Change, Transitions
from landclass.core.cleanup.mapping_unit import MappingUnit
from landclass.core.geometry import seams
from landclass.core.legend import Legend
from landclass.core.monitor import SILENT

COVERS = Legend((1, 2, 3), ("forest", "crops", "water"), colours=("", "", ""))


def test_gain_and_loss_by_hand():
    # The last two rows and columns are unclassified and unseen.
    hectares = np.zeros((5, 5))
    hectares[:3, :3] = [[10, 4, 0], [1, 6, 0], [0, 0, 2]]
    hectares[0, 3], hectares[4, 1], hectares[4, 4] = 3, 5, 7
    change = Change(Transitions(COVERS), hectares.astype(int), hectares)
    assert (change.compared, change.unclassified, change.unseen) == (23, 3, (5, 0, 7))
    assert change.class_table()["net_ha"].tolist() == [-3, 3, 0]
    assert change.legend.codes == (1, 2, 3, 4, 6)
    assert change.legend.names[3:] == ("forest → crops", "crops → forest")


def test_one_chosen_class_has_loss_and_gain():
    transitions, place = Transitions.of_chosen(COVERS, [1])
    assert place.tolist() == [1, 0, 1]
    assert [transitions.name(*pair) for pair in ((0, 1), (1, 0), (1, 1))] == [
        "crops loss",
        "crops gain",
        "stable non-crops",
    ]


@pytest.mark.parametrize("diagonal", [False, True])
def test_small_changes_are_undone_across_tiles(diagonal, monkeypatch):
    monkeypatch.setattr(seams, "TILE", (4, 6))
    before = np.zeros((15, 17), np.uint8)
    after = np.random.default_rng(0).choice(3, before.shape, p=[0.7, 0.2, 0.1]).astype(np.uint8)
    read, windows = without_small_changes(
        lambda window: (before[window.slices()], after[window.slices()].copy()),
        Transitions(COVERS),
        before.shape,
        MappingUnit(4, diagonal),
        SILENT,
    )
    patch, _ = ndimage.label(after, np.ones((3, 3)) if diagonal else None)
    expected = np.where(np.bincount(patch.ravel())[patch] < 4, 0, after)
    assert np.array_equal(np.vstack([read(window)[1] for window in windows]), expected)


def test_a_collar_may_be_fill_unless_its_code_is_found_inside_too():
    from_centre = np.abs(np.indices((21, 21)) - 10).sum(axis=0)

    def doubted(*dates):
        readers = [lambda window, date=date: date[window.slices()].astype(int) for date in dates]
        return may_be_fill(readers, (21, 21), False, SILENT)

    wide, narrow = from_centre > 8, from_centre > 9
    assert doubted(wide, narrow)
    assert not doubted(narrow, wide)
    assert not doubted(wide, narrow | (from_centre < 2))
