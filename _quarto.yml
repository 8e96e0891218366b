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

website:
  title: mmlit
  favicon: assets/favicon.svg
  page-navigation: true
  search: { location: navbar, type: overlay }
  navbar:
    logo: assets/favicon.svg
    logo-alt: A rising curve made of ramps
    left:
      - { text: Get started, href: tutorials/01_quickstart.ipynb }
      - { text: Explorers, href: tutorials/04_explorers.ipynb }
      - { text: From paper to code, href: 1_paper/00_index.ipynb }
      - { text: API, href: api/index.ipynb }
  page-footer:
    center: After Howard and Jebara, *Learning Large Margin Mappings*
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - { text: Home, href: index.ipynb }
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: The paper's methods
        contents: 1_paper/*.ipynb
      - section: Making them fast
        contents: 2_faster/*.ipynb
      - section: Beyond the paper
        contents: 3_monotone/*.ipynb
      - section: Experiments
        contents: experiments/*.ipynb
      - section: Benchmarks
        contents: benchmarks/*.ipynb
      - section: API reference
        href: api/index.ipynb
        contents:
          - api/estimators.qmd
          - api/mappings.qmd
          - api/files.qmd
          - api/plot.qmd
          - api/explore.qmd
          - api/datasets.qmd
          - api/solvers.qmd
      - limits.ipynb
      - contributing.ipynb
      - section: "Appendix: the rest of the source"
        contents:
          - section: Arrays and checks
            contents: source/core/*.ipynb
          - section: Estimators
            contents: source/estimators/*.ipynb
          - section: Reading files
            contents: source/reader/*.ipynb
          - section: Saving
            contents: source/saving/*.ipynb
          - section: The command line
            contents: source/cli/*.ipynb
          - section: Plots
            contents: source/plots/*.ipynb
          - section: Explorers
            contents: source/explore/*.ipynb
          - section: Dask
            contents: source/dask/*.ipynb
          - section: Measuring
            contents: source/measuring/*.ipynb
