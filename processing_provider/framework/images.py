"""The parameters of every algorithm that reads an image, and the image that they give."""

from __future__ import annotations

from qgis.core import Qgis, QgsProcessingParameterFile

from ...core.errors import MAX_BANDS, LandClassError
from ...core.monitor import Monitor
from ...core.prepare.products import Sensor
from ...core.prepare.quality import MaskKind
from ...geodata.imagery.description import (
    ANY_USE,
    AreaOfInterest,
    ImageOptions,
    ImageSources,
    Purpose,
)
from ...geodata.imagery.image import Image
from ...geodata.imagery.opening import open_image
from ...geodata.sites.site_pixels import area_of
from ...ui.text import tr
from . import parameters as p
from .job import Job
from .layers import Layers

_FOLDER_LABEL = tr("Or a folder of scenes")


def image_input(name: str = "INPUT") -> p.Parameter:
    help_text = tr(
        "Rasters of any footprints and dates. With Add File(s) you can also choose a Landsat "
        ".tar, a Sentinel-2 .zip, or a STAC item or catalog."
    )
    return p.optional(p.rasters(name, tr("Image"), help_text))


def folder_input(label: str = _FOLDER_LABEL, name: str = "FOLDER") -> p.Parameter:
    """FOLDER adds to the algorithm's image, and FOLDER_AFTER to the image AFTER."""
    folder = QgsProcessingParameterFile(name, label, Qgis.ProcessingFileParameterBehavior.Folder)
    help_text = tr("As downloaded. Its subfolders and archives are searched too.")
    return p.optional(p.helped(folder, help_text))


def image_inputs() -> list[p.Parameter]:
    """INPUT takes a folder too, but its dialog cannot choose one."""
    return [image_input(), folder_input()]


def image_options() -> list[p.Parameter]:
    return [_cloud_masks(), *_rarer_options()]


def _rarer_options() -> list[p.Parameter]:
    return p.advanced(
        p.text(
            "BANDS",
            tr("Bands"),
            tr(
                "Names such as red, nir, for every date; or numbers such as 1-5, 7, counted "
                "through all the rasters. Empty is all that measure the ground."
            ),
        ),
        p.optional(p.source("MASK", tr("Mask polygons"), tr("Only pixels inside these are used."))),
        p.number(
            "NODATA",
            tr("Nodata value"),
            tr(
                "Nodata in every band, beside the rasters' own. "
                "It replaces the search for fill that has no tag."
            ),
            None,
            -1e308,
            1e308,
        ),
        p.choice(
            "SENSOR",
            tr("Sensor"),
            tr(
                "Which band is which colour. auto goes by names and metadata. landsat8 is also 9, "
                "and landsat7 also 4 and 5. bgrn is blue, green, red, near infrared."
            ),
            Sensor,
        ),
        p.number(
            "REFLECTANCE_SCALE",
            tr("Reflectance: scale"),
            tr("Reflectance is value × scale + offset. Empty goes by the product's metadata."),
            None,
            1e-12,
        ),
        p.number(
            "REFLECTANCE_OFFSET",
            tr("Reflectance: offset"),
            tr(
                "Such as -0.1 for Sentinel-2 since 2022 that has lost its metadata. If only some "
                "scenes are in doubt, it is for those."
            ),
            None,
            -1e15,
        ),
        p.integer(
            "EXCLUDE_BAND",
            tr("Exclusion band"),
            tr("The band of each cloud mask to use. Empty is its quality band, or one a date."),
            None,
            1,
        ),
        p.choice(
            "EXCLUDE_KIND",
            tr("Kind of mask"),
            tr(
                "auto goes by its product and name. nonzero leaves out all but 0, and zero leaves "
                "out 0. none uses no mask, not even the image's own."
            ),
            MaskKind,
        ),
        p.text(
            "EXCLUDE_VALUES",
            tr("Values to exclude"),
            tr("Codes such as 2, 4, 8-10. Empty is the kind's fill, cloud and shadow."),
        ),
        p.text(
            "EXCLUDE_BITS",
            tr("Bits to exclude"),
            tr("Bits such as 3, 4, counted from 0. A pixel with any of them set is left out."),
        ),
        p.integer(
            "EXCLUDE_BUFFER",
            tr("Buffer round clouds, in pixels"),
            tr("Pixels this near to what the masks leave out are left out too."),
            0,
            0,
            100,
        ),
        p.text(
            "DATES",
            tr("Dates"),
            tr(
                "The dates of a time series in the bands' order, such as 2024-03-01, 2024-04-15; "
                "or none for a single scene. Empty reads them from names and metadata."
            ),
        ),
        p.integer(
            "BANDS_PER_DATE",
            tr("Bands for each date"),
            tr("Says that the bands are a time series, with this many for each date in turn."),
            None,
            1,
            MAX_BANDS,
        ),
        p.number(
            "MIN_CLEAR",
            tr("Least share of clear dates, in percent"),
            tr("In a series, a pixel with fewer is left out. Empty is 15."),
            None,
            0,
            100,
        ),
        p.flag(
            "KEEP_SPIKES",
            tr("Keep spikes in a series"),
            tr("Unticked, one date that looks like a missed cloud is filled like a gap."),
            False,
        ),
    )


def _cloud_masks() -> p.Parameter:
    return p.optional(
        p.rasters(
            "EXCLUDE_RASTER",
            tr("Cloud masks"),
            tr(
                "Not needed if they came with the scenes. QA_PIXEL, SCL and the like, or a raster "
                "named as cloud or as valid ground. For a series, a band or a file for each date."
            ),
        )
    )


def given_area(layers: Layers, monitor: Monitor) -> AreaOfInterest | None:
    return area_of(layers.features("MASK"), monitor) if layers.given("MASK") else None


def read_image(
    job: Job,
    name: str = "INPUT",
    purpose: Purpose = ANY_USE,
    masks: str = "EXCLUDE_RASTER",
    options: ImageOptions | None = None,
) -> Image:
    """`options` stand in for the user's."""
    layers = job.layers
    if not layers.sources(name):
        raise LandClassError(f"{name} (Image) is empty. Give it rasters, or a folder of scenes.")
    sources = ImageSources(
        layers.sources(name), layers.sources(masks), given_area(layers, job.monitor)
    )
    options = options or job.options.read(ImageOptions)
    return open_image(sources, options, layers.workspace, job.monitor, purpose)
