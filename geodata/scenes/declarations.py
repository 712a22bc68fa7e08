"""Gathering all that is declared of a raster's bands, by the file and by what lies beside it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from osgeo import gdal

from ...core.imagery.band_facts import Declared
from ...core.imagery.identification import colours_by_wavelength, identify
from ...core.prepare.dates import axis_day, split_date
from ...core.prepare.products import Sensor
from ..errors import reading
from ..raster.layer import RasterLayer
from ..raster.source import Band, RasterSource
from ..vrt_files import MAX_VRT_DEPTH, VrtSource, open_source, vrt_sources
from .remote import split_variable
from .sidecars import FOLDER_DEPTH, Sidecar, Sidecars

_WAVELENGTH = re.compile(r"(?i)(\d+(?:\.\d+)?) ?(nm|nanomet|[uµ]m\b|micromet)")
_BAND_DATE_KEYS = ("DATE_ACQUIRED", "ACQUISITION_DATE", "DATETIME", "DATE", "TIME")


def describe_bands(layer: RasterLayer, source: RasterSource, sidecars: Sidecars) -> None:
    """Gives the layer's bands their facts and labels."""
    with reading(layer.name):
        declared = _Declarations(sidecars).of(layer.dataset(), source, len(layer.bands))
    layer_name = layer.name if len(layer.bands) == 1 else ""
    layer.bands = [
        with_facts(band, replace(declared[band.number - 1], layer_name=layer_name))
        for band in layer.bands
    ]


def with_facts(
    band: Band, declared: Declared, sensor: Sensor = Sensor.AUTO, code: str = ""
) -> Band:
    facts = identify(declared, sensor, code)
    markers = () if facts.nodata is None or band.tag is not None else (facts.nodata,)
    return replace(band, facts=facts, label=facts.label, markers=markers)


def declared_by_name(source: RasterSource) -> Declared:
    """What is known of a file of one band before it is opened."""
    file_name, folders, variable = _place(source.uri, source)
    metadata = source.stated[0] if source.stated else _named(variable)
    return Declared(file_name=file_name, folders=folders, metadata=metadata)


def _place(path: str, source: RasterSource | None) -> tuple[str, tuple[str, ...], str]:
    """The file's name, its folders, and the variable if it has several."""
    if source and (source.pipe or source.stated):
        return source.file_name, (), ""
    file, variable = split_variable(path)
    return file.stem, tuple(reversed(file.parent.parts))[:FOLDER_DEPTH], variable


def _named(variable: str) -> dict[str, str]:
    return {"BAND_NAME": variable} if variable else {}


def _tags(owner: gdal.MajorObject) -> dict[str, str]:
    tags = {**(owner.GetMetadata("IMAGERY") or {}), **(owner.GetMetadata() or {})}
    return {key.upper(): value for key, value in tags.items()}


class _Declarations:
    def __init__(self, sidecars: Sidecars) -> None:
        self._sidecars = sidecars
        self._behind: dict[str, list[Declared]] = {}

    def of(
        self, dataset: gdal.Dataset, source: RasterSource | None, count: int, depth: int = 0
    ) -> list[Declared]:
        """For the first `count` bands; any other is alpha."""
        path, file_tags = dataset.GetDescription(), _tags(dataset)
        file_name, folders, variable = _place(path, source)
        sidecars = []
        if source and source.stated:
            sidecars.append(Sidecar("the STAC item", list(map(dict, source.stated))))
        if not variable:
            sidecars += self._sidecars.of(path)
        bands = [dataset.GetRasterBand(number) for number in range(1, count + 1)]
        siblings = tuple(band.GetDescription().strip() for band in bands)
        is_rgb = bands[0].GetColorInterpretation() == gdal.GCI_RedBand and not any(siblings)
        declared = []
        for number, band in enumerate(bands, 1):
            own = {**_named(variable), **_tags(band)}
            metadata, sources = _merged(sidecars, number, {**file_tags, **own})
            declared.append(
                Declared(
                    description=siblings[number - 1],
                    file_name=file_name,
                    folders=folders,
                    number=number,
                    siblings=siblings,
                    is_integer="Float" not in gdal.GetDataTypeName(band.DataType),
                    bits=gdal.GetDataTypeSize(band.DataType),
                    scale=band.GetScale() or 1.0,
                    offset=band.GetOffset() or 0.0,
                    unit=band.GetUnitType() or "",
                    day=_band_day(own, file_tags),
                    metadata=metadata,
                    sources=sources,
                )
            )
        lengths = list(map(_micrometres, declared))
        declared = [
            replace(band, colour=colour, is_picture=is_rgb or any(lengths))
            for band, colour in zip(declared, colours_by_wavelength(lengths))
        ]
        if dataset.GetDriver().ShortName != "VRT" or depth >= MAX_VRT_DEPTH:
            return declared
        sources_of: dict[int, list[VrtSource]] = {}
        for behind in vrt_sources(dataset):
            sources_of.setdefault(behind.band, []).append(behind)
        return [
            self._through(band, sources_of.get(band.number) or sources_of.get(0, []), depth)
            for band in declared
        ]

    def _through(self, own: Declared, sources: Sequence[VrtSource], depth: int) -> Declared:
        """A VRT's band is what its sources are, but for what it states itself."""
        behind = []
        for source in sources:
            if source.path not in self._behind:
                file = open_source(source.path)
                bands = self.of(file, None, file.RasterCount, depth + 1) if file else []
                self._behind[source.path] = bands
            # A warped VRT has one source for all its bands, in their order.
            if number := source.source_band or (0 if source.band else own.number):
                behind += self._behind[source.path][number - 1 : number]
        if not behind:
            return own
        first, facts = behind[0], list(map(identify, behind))
        merged = replace(
            first,
            description=own.description or first.description,
            is_integer=own.is_integer,
            bits=own.bits,
            scale=own.scale,
            offset=own.offset,
            unit=own.unit,
            colour=own.colour or first.colour,
            day=own.day or first.day,
            metadata={**first.metadata, **own.metadata},
            is_picture=own.is_picture or first.is_picture,
            is_mosaic=len(behind) > 1 or first.is_mosaic,
        )
        is_changed = any(source.band and not source.is_unchanged for source in sources)
        says_little = not first.description and not facts[0].code and not facts[0].label.day
        if is_changed or (says_little and len(first.siblings) > 1 and not facts[0].conversions):
            return replace(own, is_picture=merged.is_picture)
        if len({fact.label.day for fact in facts}) > 1:
            merged = replace(merged, has_one_date=False)
        if len({fact.conversions for fact in facts}) > 1:
            other = next(fact for fact in facts if fact.conversions != facts[0].conversions)
            names = f"“{first.file_name}” and “{other.declared.file_name}”"
            merged = replace(merged, conflict=names)
        return merged


def _merged(
    sidecars: Sequence[Sidecar], number: int, tags: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """A band's metadata, and where each key is from. The file's own tags come first."""
    metadata: dict[str, str] = {}
    sources: dict[str, str] = {}
    for title, bands in sidecars:
        stated = bands[min(number, len(bands)) - 1]
        metadata.update(stated)
        sources.update(dict.fromkeys(stated.keys() - tags.keys(), title))
    return {**metadata, **tags}, sources


def _band_day(own: Mapping[str, str], file_tags: Mapping[str, str]) -> int | None:
    for key, value in own.items():
        if key.startswith("NETCDF_DIM_") and re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", value):
            axis = key.removeprefix("NETCDF_DIM_")
            units = file_tags.get(f"{axis}#UNITS", "")
            calendar = file_tags.get(f"{axis}#CALENDAR", "")
            if day := axis_day(float(value), units, calendar):
                return day
    return split_date(" ".join(own.get(key, "") for key in _BAND_DATE_KEYS))[0]


def _micrometres(band: Declared) -> float | None:
    length = band.value("CENTRAL_WAVELENGTH_UM", "WAVELENGTH")
    if length is None and (named := _WAVELENGTH.search(band.description)):
        length = float(named[1])
    # No optical band lies beyond 20 micrometres, or below 20 nanometres.
    return length / 1000 if length and length > 20 else length
