import colorsys

import pytest

from landclass.core.legend import classes_of
from landclass.ui.palettes import coloured
from landclass.ui.text import hectares, number

EXPECTED = {
    "green": [
        "stable forest",
        "Forest",
        "evergreen forest",
        "riverine forest",
        "Floresta",
        "Laubwald",
        "broadleaf",
        "Vegetation",
        "Végétation",
        "low vegetation",
    ],
    "blue": ["water", "Open Water", "lakes", "água", "water → water"],
    "neither": [
        "forest loss",
        "forest gain",
        "deforestation",
        "stable non-forest",
        "forest → cleared",
        "cleared forest",
        "water to urban",
        "tree crops",
        "seasonal",
        "quarry",
        "vegetation loss",
        "non-vegetated",
        "Road",
    ],
}


def hue_of(colour):
    hue, _, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(colour[1:])))
    if saturation < 0.1 or not 80 < 360 * hue < 250:
        return "neither"
    return "green" if 360 * hue < 170 else "blue"


def test_only_what_grows_is_green_and_only_water_is_blue():
    expected = {name: hue for hue, names in EXPECTED.items() for name in names}
    legend = coloured(classes_of(list(expected))[0])
    assert dict(zip(legend.names, map(hue_of, legend.colours))) == expected
    assert len(set(legend.colours)) == len(legend)


def test_a_class_of_no_known_kind_is_not_orange_beside_yellow_crops():
    assert "#e69f00" not in coloured(classes_of(["farmland", "quarry"])[0]).colours


@pytest.mark.parametrize(
    ("style", "value", "text"),
    [(hectares, 9.995e-14, "0"), (hectares, 0.09, "0.0900"), (number, 3.2e-5, "0.000032")],
)
def test_small_numbers_have_no_exponent(style, value, text):
    assert style(value) == text
