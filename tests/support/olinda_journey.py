"""From the bare Olinda scene to an accuracy report, in the real desktop and within the panel.

The sites and the answers are model-labelled: a model chose the places from a picture of the scene,
and the answers come from thresholds on the outlined pixel's bands.
"""

from pathlib import Path

from panel_driver import (
    CONTROL,
    RIGHT,
    MapHand,
    added_by,
    click,
    click_tab,
    column_of,
    enter,
    press,
    settle,
    wait_until,
)
from qgis import utils
from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgsGui, QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QTimer

CLASSES = ("water", "woodland", "built-up")
CLICKS = {
    "1": [(320, 260), (270, 325), (335, 160)],
    "2": [(40, 30), (130, 130), (195, 274), (17, 185)],
    "3": [(285, 110), (100, 320), (60, 250), (270, 170)],
}
POINTS = 45


def _key_for(image, shape):
    centre = shape.centroid().asPoint()
    green, red, near_infrared = (image.dataProvider().sample(centre, n)[0] for n in (2, 3, 4))
    if near_infrared < 0.5 * green:
        return "1"
    return "2" if near_infrared > 1.25 * red else "3"


def journey(menu, data, folder, look=lambda name: None):
    """What was seen on the way."""
    iface, seen = utils.iface, {}
    canvas, project = iface.mapCanvas(), QgsProject.instance()
    project.setPresetHomePath(str(folder))
    iface.mainWindow().setGeometry(0, 0, 1366, 700)
    image = iface.addRasterLayer(str(Path(data) / "olinda" / "L7_ETMs.tif"), "Olinda")
    wait_until(lambda: canvas.layers() and canvas.extent().intersects(image.extent()))
    click(iface.pluginToolBar().widgetForAction(menu.show_action))
    panel, hand = menu.panel, MapHand(canvas, image)
    wait_until(panel.start_page.isVisible)
    look("start")

    click(panel.start_page.setup.start)
    page = settle(panel)
    for name in CLASSES:
        enter(page.classes.entry, name)
    for key, places in CLICKS.items():
        press(canvas, key)
        for place in places:
            hand.click(*place)
    settle(panel)
    hand.wheel(130, 60, 2)
    seen["tolerance"] = page.tools.tolerance.value()
    hand.wheel(130, 60, -2)
    click(page.tools.polygon)
    press(canvas, "1")
    hand.draw((300, 300), (330, 300), (330, 330))
    click(page.tools.grow)
    hand.click(100, 320, RIGHT)
    press(canvas, "z", CONTROL)
    hand.click(130, 90)
    settle(panel)
    seen["doubts"] = [column_of(page.tabs.doubts, column) for column in (0, 1)]
    click_tab(page.tabs, 2)
    look("doubts")
    press(canvas, "z", CONTROL)
    settle(panel)
    seen["sites"] = column_of(page.classes.table, 3)
    click_tab(page.tabs, 1)
    look("scatter")
    click_tab(page.tabs, 0)
    look("train")
    screen = canvas.grab().toImage()
    press(canvas, "f")
    seen["flicker"] = canvas.grab().toImage() != screen
    press(canvas, "f")

    press(canvas, "n")
    settle(panel)
    look("next")
    patch = page.tools.offer_outline.asGeometry()
    press(canvas, _key_for(image, patch.pointOnSurface()))
    inside = canvas.getCoordinateTransform().transform(patch.pointOnSurface().asPoint())
    hand.click_at(inside.toQPointF().toPoint())
    settle(panel)
    seen["on_disk"] = QgsVectorLayer(page.layer.source()).featureCount()
    thematic = added_by(panel, page.classify)
    seen["legend"] = [entry.label for entry in thematic.renderer().classes()]
    look("classified")
    seen["offered"] = []

    def note_and_close():
        dialogs = canvas.window().findChildren(QgsProcessingAlgorithmDialogBase)
        (dialog,) = (dialog for dialog in dialogs if dialog.isVisible())
        given = dialog.mainWidget().wrappers["INPUT"].parameterValue()
        seen["offered"].append(
            [dialog.algorithm().name(), given in (thematic.id(), thematic.source())]
        )
        dialog.reject()

    for button in (page.next_steps.clean, page.next_steps.export):
        QTimer.singleShot(500, note_and_close)
        click(button)

    click(page.next_steps.assess)
    page = settle(panel)
    enter(page.count, str(POINTS))
    look("sample")
    added_by(panel, page.draw)
    page = settle(panel)
    seen["shown_while_interpreting"] = [layer.name() for layer in canvas.layers()]
    for number in range(POINTS):
        if number == 7:
            look("interpret")
        press(page, _key_for(image, page.outline.asGeometry()))
    click(page.assess)
    settle(panel)
    look("results")
    seen["figures"], seen["more"] = page.results.figures.text(), column_of(page.results.table, 3)
    seen["report"] = str(page.results.report)
    entries = QgsGui.historyProviderRegistry().queryEntries()
    seen["history"] = [one.entry["algorithm_id"] for one in entries]
    return seen


def train_again(panel):
    """So that the plugin is unloaded with a tool in hand, and the classifier at work."""
    click(panel.page.back)
    click(panel.start_page.setup.start)
    page = settle(panel)
    page.canvas.zoomToFullExtent()
    MapHand(page.canvas, QgsProject.instance().mapLayersByName("Olinda")[0]).click(300, 250)
    wait_until(lambda: page.history.undo.isEnabled())
