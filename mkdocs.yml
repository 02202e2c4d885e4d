# `./dev site` gathers the pages, and builds this.
site_name: Tensorand
docs_dir: out/site-source
site_dir: out/site
use_directory_urls: false
not_in_nav: /source/
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [client/python]
          options:
            allow_inspection: false
            filters: public
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: { warn_unknown_params: false }
            docstring_section_style: list

nav:
  - Start: README.md
  - Programs:
      - docs/stand-in.md
      - docs/pytorch.md
      - docs/pytorch-attention.md
      - docs/layouts.md
      - docs/paddle.md
      - docs/traces.md
      - docs/porting.md
      - docs/simulations.md
  - Drawing tensors:
      - docs/concepts.md
      - docs/cli.md
      - docs/python.md
      - docs/cpp.md
      - docs/c.md
      - docs/selections.md
  - Streams:
      - reference/streams.md
      - docs/framework-streams.md
      - docs/numpy-and-jax.md
      - docs/native-stream.md
      - docs/quality.md
      - docs/vectors.md
  - Servers and speed:
      - docs/operations.md
      - docs/plugins.md
      - docs/performance.md
      - docs/figures.md
  - Reference:
      - reference/python.md
      - reference/c.md
      - reference/proto.md
      - reference/flags.md
  - The project:
      - docs/development.md
      - CHANGELOG.md
