"""XML as a tree, by GDAL's parser, which expands no entity and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from osgeo import gdal


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    text: str = ""
    children: list[Element] = field(default_factory=list)

    def findall(self, tag: str) -> list[Element]:
        """Among its own children."""
        return [child for child in self.children if child.tag == tag]

    def find(self, tag: str) -> Element | None:
        return next(iter(self.findall(tag)), None)

    def findtext(self, tag: str) -> str:
        child = self.find(tag)
        return child.text if child else ""

    def iter(self) -> Iterator[Element]:
        """Itself and everything inside it, in the document's order."""
        yield self
        for child in self.children:
            yield from child.iter()

    def xml(self) -> str:
        return gdal.SerializeXMLTree(_to_gdal(self))


def parse_xml(text: str) -> Element:
    """The root element. Call it inside `reading`, which reports a document that is broken."""
    parsed = gdal.ParseXMLString(text)
    if not parsed:
        raise OSError("it is not XML")
    # Beside a declaration or a comment, the root comes inside an element with no name.
    top = _from_gdal(parsed)
    roots = [top] if top.tag else [child for child in top.children if child.tag[0] != "?"]
    if not roots:
        raise OSError("it is not XML")
    return roots[0]


def _from_gdal(node: list[Any]) -> Element:
    element = Element(node[1])
    for child in node[2:]:
        if child[0] == gdal.CXT_Element:
            element.children.append(_from_gdal(child))
        elif child[0] == gdal.CXT_Attribute:
            element.attributes[child[1]] = child[2][1]
        elif child[0] == gdal.CXT_Text:
            element.text += child[1]
    return element


def _to_gdal(element: Element) -> list[Any]:
    node: list[Any] = [gdal.CXT_Element, element.tag]
    for name, value in element.attributes.items():
        node.append([gdal.CXT_Attribute, name, [gdal.CXT_Text, value]])
    if element.text:
        node.append([gdal.CXT_Text, element.text])
    return [*node, *map(_to_gdal, element.children)]
