name: landclass-qt6
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pyqt6
