# conda env create -f environment.yml && conda activate nglab
# The floors are those of pyproject.toml, which gives their reasons.
name: nglab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - geopandas>=1.0.1
  - ipykernel>=6.29,!=7.0.*
  - ipyleaflet>=0.19.2
  - ipywidgets>=8.1.5
  - jinja2>=3.1.5
  - joblib>=1.4
  - jupyterlab>=4.3
  - latex2mathml>=3.77
  - matplotlib-base>=3.10
  - nbconvert>=7.16.5
  - networkx>=3.4
  - nh3>=0.3
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1.5
  - pandas>=2.2.2
  - papermill>=2.6
  - pillow>=11
  - pyarrow>=18
  - pydantic>=2.10
  - pyogrio>=0.12.1
  - pyproj>=3.7
  - python-calamine>=0.3.1
  - requests>=2.33
  - rich>=13.9
  - scikit-learn>=1.6
  - scipy>=1.15
  - shapely>=2.1.2
  - tomlkit>=0.13
  - typer>=0.16
  - pip
  - pip:
      - chardet>=7.8
      - --editable .
