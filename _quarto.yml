# `make docs` renders the site from this file. Paths are relative to nbs/.
project:
  type: website
  output-dir: _docs

format:
  html:
    theme: [default, assets/site.scss]
    highlight-style: a11y
    toc: true
    toc-depth: 2
    html-math-method: { method: katex, url: /katex/ }
    grid: { sidebar-width: 280px, body-width: 920px, margin-width: 210px }
    filters: [assets/site.lua]
    include-after-body: assets/scrolling.html

website:
  title: mmlit
  favicon: assets/favicon.svg
  page-navigation: true
  search: { location: navbar, type: overlay, show-item-context: parent }
  navbar:
    logo: assets/favicon.svg
    logo-alt: A rising curve made of ramps
    left:
      - { text: Get started, href: tutorials/01_quickstart.ipynb }
      - { text: Explorers, href: tutorials/04_explorers.ipynb }
      - { text: Methods, href: 1_paper/00_index.ipynb }
      - { text: Results, href: benchmarks/01_comparison.ipynb }
      - { text: API, href: api/index.ipynb }
      - { text: Source, href: contributing.ipynb }
  page-footer:
    center: After Howard and Jebara, *Learning Large Margin Mappings*
  # One sidebar for each entry of the top bar. A page gets the first that lists it.
  sidebar:
    - id: explorers
      style: docked
      contents:
        - tutorials/04_explorers.ipynb
        - tutorials/18_explore.ipynb
        - section: How they are made
          contents: source/explore/*.ipynb
    - id: tutorials
      style: docked
      contents:
        - section: Tutorials
          contents: tutorials/*.ipynb
        - limits.ipynb
    - id: methods
      style: docked
      collapse-level: 1
      contents:
        - section: The paper's methods
          contents: 1_paper/*.ipynb
        - section: Making them fast
          contents: 2_faster/*.ipynb
        - section: Beyond the paper
          contents: 3_monotone/*.ipynb
    - id: results
      style: docked
      contents:
        - section: Benchmarks
          contents: benchmarks/*.ipynb
        - section: The paper's experiments
          contents: experiments/*.ipynb
    - id: api
      style: docked
      contents:
        - api/index.ipynb
        - section: Classes
          contents: api/classes/*.qmd
        - section: Functions
          contents: api/functions/*.qmd
    - id: source
      style: docked
      collapse-level: 1
      contents:
        - contributing.ipynb
        - section: Arrays and checks
          contents: source/core/*.ipynb
        - section: Estimators
          contents: source/estimators/*.ipynb
        - section: Evaluation
          contents: source/evaluation/*.ipynb
        - section: Reading files
          contents: source/reader/*.ipynb
        - section: Saving
          contents: source/saving/*.ipynb
        - section: Exporting
          contents: source/export/*.ipynb
        - section: The command line
          contents: source/cli/*.ipynb
        - section: Plots
          contents: source/plots/*.ipynb
        - section: Dask
          contents: source/dask/*.ipynb
        - section: Measuring
          contents: source/measuring/*.ipynb
