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
      - { text: Get started, href: tutorials/quickstart.ipynb }
      - { text: Explorers, href: tutorials/explorers.ipynb }
      - { text: From paper to code, href: paper_index.ipynb }
      - { text: API, href: api/index.ipynb }
  page-footer:
    center: After Howard and Jebara, *Learning Large Margin Mappings*
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - { text: Home, href: index.ipynb }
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
      - contributing.ipynb
