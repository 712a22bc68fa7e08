name: landclass-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - scikit-learn
      - rasterio
      - geopandas
      - libpysal
      - pygeoda
      - higra
      - statsmodels
      - lightgbm
      - spopt
      - xarray
      - scikit-image
      - odc-stac
      - pystac
      - dask
      - bottleneck
