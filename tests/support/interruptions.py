"""Closing the project under each page of the real desktop, while that page is at work."""

from panel_driver import MapHand, added_by, click, press, settle, wait_until
from qgis import utils
from qgis.core import QgsProject


def _training(panel, folder):
    """Just after a click."""
    iface, form = utils.iface, panel.start_page.setup
    QgsProject.instance().setPresetHomePath(str(folder))
    image = iface.addRasterLayer(str(folder / "series.tif"), "series")
    form.sites.setLayer(iface.addVectorLayer(str(folder / "sites.gpkg"), "sites", "ogr"))
    form.field.setField("cover")
    click(form.start)
    wait_until(lambda: hasattr(panel.page, "preview") and panel.page.preview.fit)
    page = panel.page
    page.canvas.setExtent(image.extent())
    MapHand(page.canvas, image).click(10, 50)
    wait_until(lambda: page.history.undo.isEnabled() and page.preview.fit)
    return page


def _classifying(panel, folder):
    click((page := _training(panel, folder)).classify)
    wait_until(lambda: page.task.progress() > 0)


def _interpreting(panel, folder):
    page = _training(panel, folder)
    added_by(panel, page.classify)
    click(page.next_steps.assess)
    added_by(panel, settle(panel).draw)
    press(page := settle(panel), "1")
    click(page.assess)


def interrupt(menu, folder):
    """Whether each page was at work, and whether it then closed. The last is left classifying."""
    menu.show_panel()
    panel, seen = menu.panel, []
    for work in (_training, _classifying, _interpreting):
        work(panel, folder)
        was_busy = panel.page.busy
        utils.iface.newProject(False)
        seen.append([was_busy, settle(panel) is None])
    _classifying(panel, folder)
    return {"interrupted": seen}
