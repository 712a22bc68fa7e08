"""The tables that users edit, as spreadsheets save them, in every algorithm that reads one."""

from pathlib import Path

import numpy as np
import pytest
from helpers import cells, fields, refusal, run, text_file, vector
from qgis.core import QgsProcessingFeatureSourceDefinition
from roles import arguments, assert_alike, outcome, play

from landclass.core.errors import LandClassError
from landclass.geodata.vector.tables import read_table

LABELS = [["cluster", "class"], [1, "åker, träda"], [2, "water"], [3, "=city"]]
MERGERS = [["class", "merged"], [1, "land, dry"], [2, "land, dry"]]
TABLES = {
    "kmeansraster.INITIAL_MEANS": [
        ["band 1", "band 2", "band 3"],
        [50.5, 80, 40],
        [99, 130.25, 70],
        [95, 128, 70],
    ],
    "kmeansvector.INITIAL_MEANS": [["cluster", "v"], [1, 10.5], [2, 70.25], [3, 5]],
    "labelraster.LABELS": LABELS,
    "labelvector.LABELS": LABELS,
    "bayesfusion.PRIORS_TABLE": [
        ["class", "prior"],
        ["forest", 0.5],
        ["urban", 0],
        ["water", 0.25],
    ],
    "labelraster.SCHEME": [
        ["code", "name", "colour"],
        [7, "forest", "#112233"],
        [9, "water", ""],
        [8, "urban", "1,2,3"],
    ],
    "accuracyraster.MERGE": MERGERS,
    "accuracyvector.MERGE": MERGERS,
}


def as_text(rows, delimiter=",", decimal=".", end="\n"):
    def cell(value):
        text = str(value).replace(".", decimal) if isinstance(value, float) else str(value)
        return f'"{text}"' if delimiter in text else text

    return "".join(delimiter.join(map(cell, row)) + end for row in rows)


def in_capitals(rows):
    return [[f" {name.upper()} " for name in rows[0]], *rows[1:]]


SAVED = {
    "European Excel": lambda rows: text_file("\ufeff" + as_text(rows, ";", ",", "\r\n")),
    "tabs": lambda rows: text_file(as_text(rows, "\t"), ".tsv"),
    "capitals and spaces": lambda rows: text_file(as_text(in_capitals(rows))),
    "a title and empty rows": lambda rows: text_file(
        as_text([["My table", ""], [], *rows[:2], ["", ""], *rows[2:], ["", ""], []])
    ),
    "columns moved and added": lambda rows: text_file(as_text([[*row[::-1], ""] for row in rows])),
    "a layer": lambda rows: vector(
        [None] * (len(rows) - 1), **{name: values for name, *values in zip(*rows)}
    ),
}


@pytest.mark.parametrize("role", TABLES)
def test_a_table_saved_another_way_gives_the_same_result(role):
    clean = outcome(play(role, text_file(as_text(TABLES[role]))))
    assert clean != outcome(play(role, None))
    for save in SAVED.values():
        assert_alike(outcome(play(role, save(TABLES[role]))), clean)


@pytest.mark.parametrize("role", ["accuracyraster.MERGE", "accuracyvector.MERGE"])
def test_a_class_to_merge_that_does_not_exist_is_named(role):
    assert "to merge: “11”" in play(role, text_file("class,merged\n11,land\n2,land\n"))["log"]
    for rows, cause in (("11,land\n12,land", "” has 1, 2, 3"), (",land", "row 2: no class")):
        name, parameters = arguments(role, text_file(f"class,merged\n{rows}\n"))
        assert cause in refusal(name, **parameters)


def test_a_filter_on_a_table_is_honoured():
    part = QgsProcessingFeatureSourceDefinition(text_file(as_text(LABELS)))
    part.filterExpression = "class = 'water'"
    made = play("labelraster.LABELS", part, SITES=None)
    assert fields(made["OUTPUT_TABLE"])["class"] == [None, "water", None]


@pytest.mark.parametrize(
    "content",
    [
        "cluster,a,b\n1,1.5,2\n2,30,40.25\n",
        "\ufeffCluster;A;B\r\n1;1,5;2\r\n;;\r\n2;30;40,25\r\n",
        "My means\n\n b \ta\tcluster\n2\t1.5\t1\n40.25\t30\t2\n\n",
        'sep=,\n"mean_a","MEAN B",note\n"1,5",2,x\n3e1,40.25\n',
    ],
)
def test_tables_as_spreadsheets_save_them(content):
    layer = cells(a=[[1.5, 30]], b=[[2, 40.25]])
    made = run(
        "kmeansvector",
        INPUT=layer,
        FIELDS=["a", "b"],
        INITIAL_MEANS=text_file(content),
        MAX_ITERATIONS=1,
        OUTPUT_HTML=True,
    )
    assert fields(made["OUTPUT"])["cluster"] == [1, 2]
    table = read_table(Path(text_file(content)), ["a", "b"], ["mean_a", "mean_b"])
    assert table.numbers("b" if "b" in table.header else "mean_b") == [2, 40.25]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\n"1,234",2\n', "decimals or thousands"),
        ("a,b\n1,\n", "row 2: “” under “b” is not a number"),
        ("a,b\n1,5,2\n", "more cells than columns"),
        ("a,c\n1,2\n", "a column for each of a, b"),
        ("1,2\n3,4\n", "header row"),
        ("a,b,note\n1,2,é\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_ambiguous_tables_name_the_cause(content, cause):
    layer = cells(a=[[1.5, 30]], b=[[2, 40.25]])
    assert cause in refusal(
        "kmeansvector", INPUT=layer, FIELDS=["a", "b"], INITIAL_MEANS=text_file(content)
    )


def test_any_damage_to_a_table_is_refused_or_read():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(400):
        content = bytearray(b'class,prior\nforest,0.5\n"urban, dense",0.25\n')
        for at in rng.integers(len(content), size=3):
            content[at] = rng.choice(list(b',;"\n\r\0\xff e-9'))
        try:
            assert np.isfinite(
                read_table(Path(text_file(bytes(content))), ["class", "prior"]).numbers("prior")
            ).all()
        except LandClassError:
            refused += 1
    assert 100 < refused < 400
