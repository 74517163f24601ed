site_name: relzoo
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: true
            show_source: false
            merge_init_into_class: true
            heading_level: 3
nav:
  - Home: index.md
  - Guides:
      - choosing.md
      - training.md
      - own-data.md
      - span-pair.md
      - predict.md
      - export.md
      - serving.md
      - subclassing.md
      - ablations.md
      - tuning.md
      - wandb.md
      - distill.md
      - distributed.md
  - Reference:
      - models.md
      - semeval-small.md
      - datasets.md
      - formats.md
      - scoring.md
      - limits.md
      - api.md
      - architecture.md
  - Measurements:
      - results.md
      - performance.md
