"""Run by `make qgis` inside the desktop, to switch the checkout on."""

from qgis import utils

if not utils.isPluginLoaded("landclass"):
    utils.loadPlugin("landclass")
    utils.startPlugin("landclass")
