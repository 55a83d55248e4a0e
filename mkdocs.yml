site_name: kernelpath
site_description: Kernel regression and classification that tunes itself in one run
use_directory_urls: false # the built pages then also work from a folder, with no server

extra_css: [site.css]
theme:
  name: material
  font: false # a page loads nothing from another site
  features: [content.code.copy, navigation.footer, navigation.sections]

nav:
  - Home: index.md
  - Start here:
      - tutorial.md
      - which-estimator.md
      - examples.md
      - migrating.md
  - Guides:
      - tables.md
      - analysts.md
      - forecasts.md
      - choosing.md
      - estimators.md
      - uncertainty.md
      - inputs.md
      - neighbours.md
      - large-data.md
      - streams.md
      - gpu.md
      - cluster.md
  - Reference:
      - api.md
      - reference/estimators.md
      - reference/functions.md
      - reference/modules.md
      - solvers.md
      - format.md
  - Background:
      - algorithms.md
      - benchmarks.md
      - reproduction.md
      - contributing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # read the sources, so that no compiled module is needed
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false
