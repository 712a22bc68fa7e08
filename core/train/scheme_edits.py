"""Changes to a class scheme, each checked so that no two classes share a name or a code."""

from __future__ import annotations

from dataclasses import replace

from ..errors import MAX_CLASSES, LandClassError, check_limit
from ..legend import Legend, class_key, is_no_class, tidy


def checked_code(text: object) -> int:
    code = class_key(text)
    if not isinstance(code, int):
        raise LandClassError(f"“{text}” is not a code. Give a whole number.")
    return code


def _checked(legend: Legend) -> Legend:
    check_limit(len(legend), MAX_CLASSES, "classes", "Merge some.")
    names = list(map(class_key, legend.names))
    for code, name, key in zip(legend.codes, legend.names, names):
        if key is None or is_no_class(name):
            raise LandClassError(
                f"“{name}” would mean that a site has no class. Give another name."
            )
        if isinstance(key, int) and key != code:
            raise LandClassError(f"“{name}” would be read as a code. Put a word in the name.")
        if names.count(key) > 1:
            raise LandClassError(f"There is already a class “{name}”. Give another name.")
        if legend.codes.count(code) > 1:
            raise LandClassError(f"Another class has the code {code}. Give a free one.")
    return legend


def with_class(legend: Legend, name: str) -> Legend:
    """It gets the next code, unless its name is a number, and no colour yet."""
    key = class_key(name)
    code = key if isinstance(key, int) else max([0, *legend.codes]) + 1
    return _checked(with_classes_of(legend, Legend((code,), (tidy(name),)), even_known=True))


def changed(legend: Legend, place: int, code: int, name: str, colour: str) -> Legend:
    codes, names, colours = list(legend.codes), list(legend.names), list(legend.colours)
    has_no_name = name == names[place] == str(codes[place])
    codes[place], names[place], colours[place] = (
        code,
        str(code) if has_no_name else tidy(name),
        colour,
    )
    # Once the analyst has typed one code, the others are accepted too.
    made_up = legend.made_up and code == legend.codes[place]
    return _checked(Legend(tuple(codes), tuple(names), made_up, tuple(colours)))


def with_classes_of(scheme: Legend, legend: Legend, even_known: bool = False) -> Legend:
    """The scheme, and then the classes that it lacks."""
    known = set() if even_known else set(map(class_key, scheme.names))
    more = legend.subset(
        [at for at, name in enumerate(legend.names) if class_key(name) not in known]
    )
    colours = [*(scheme.colours or [""] * len(scheme)), *(more.colours or [""] * len(more))]
    return replace(
        scheme,
        codes=scheme.codes + more.codes,
        names=scheme.names + more.names,
        colours=tuple(colours),
        made_up=scheme.made_up or (more.made_up and len(more) > 0),
    )


def adopting(legend: Legend, scheme: Legend) -> tuple[Legend, list[int]]:
    """The scheme, followed by the classes that it lacks, and each old class's new position. A class
    is matched by its name, which is its code if it has no other."""
    known, places = scheme.positions(), []
    scheme = replace(scheme, colours=scheme.colours or ("",) * len(scheme))
    for code, name, colour in zip(legend.codes, legend.names, legend.colours):
        place = known.get(class_key(name), len(scheme))
        if place == len(scheme):
            code = max(scheme.codes) + 1 if code in scheme.codes else code
            scheme = with_classes_of(scheme, Legend((code,), (name,), colours=(colour,)))
        places.append(place)
    return _checked(scheme), places
