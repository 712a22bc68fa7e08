"""Running an algorithm as the toolbox does, with its results loaded."""

import gc

from helpers import Log
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
)


def algorithm(name):
    return QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")


def load(name, outputs, to="TEMPORARY_OUTPUT", **parameters):
    """Run as the toolbox does. Gives the results, and the loaded layers by output label."""
    from processing.gui.Postprocessing import handleAlgorithmResults

    project, context, log = QgsProject.instance(), QgsProcessingContext(), Log()
    context.setProject(project)
    for output in outputs:
        parameters[output] = QgsProcessingOutputLayerDefinition(to, project)
    before = set(project.mapLayers())
    results, succeeded = algorithm(name).run(parameters, context, log)
    assert succeeded, log.lines
    gc.collect()
    labels = {one.name(): one.description() for one in algorithm(name).parameterDefinitions()}
    loading = context.layersToLoadOnCompletion().values()
    label_of = {one.name: labels[one.outputName] for one in loading if " – " in one.name}
    handleAlgorithmResults(algorithm(name), context, log, parameters)
    new = [layer for key, layer in project.mapLayers().items() if key not in before]
    return results, {label_of.get(layer.name(), layer.name()): layer for layer in new}


def legend_rows(layer):
    renderer = layer.renderer()
    if isinstance(layer, QgsRasterLayer):
        return {entry.label: entry.color.name() for entry in renderer.classes()}
    return {entry.label(): entry.symbol().color().name() for entry in renderer.categories()}


def legend_labels(layout):
    model = layout.itemById("Legend").model()
    nodes = model.layerLegendNodes(model.rootGroup().findLayers()[0])
    return [node.data(0).replace("\n", " ").replace("\xa0", " ") for node in nodes]
