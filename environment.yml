name: landclass
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - python=3.12
  - scipy
  # An older sqlite can win the solve, and then qgis.core does not import.
  - sqlite>=3.50
  - pip
  - pip:
      - pytest>=8,<10
      - pytest-qgis>=2.1,<5
      - pytest-xdist>=3,<4
      - distributed>=2024
      - setuptools>=77
      - ruff==0.14.*
      - mypy==1.18.*
      - bandit>=1.8,<2
      # For the tests of the estimators alone.
      - scikit-learn>=1.6
      - pandas
