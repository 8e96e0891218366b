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
      - section: Tutorials
        contents:
          - tutorials/quickstart.ipynb
          - tutorials/own_mappings.ipynb
          - tutorials/which_estimator.ipynb
          - tutorials/explorers.ipynb
          - tutorials/text.ipynb
          - tutorials/omics.ipynb
          - tutorials/files.ipynb
          - tutorials/saving.ipynb
          - tutorials/command_line.ipynb
          - tutorials/dask.ipynb
          - plot.ipynb
          - explore/index.ipynb
      - section: The paper's method
        contents:
          - paper_index.ipynb
          - section: Mappings
            contents:
              - mappings/basis.ipynb
              - mappings/curves.ipynb
              - mappings/knots.ipynb
              - mappings/ramps.ipynb
              - mappings/mappings.ipynb
              - mappings/custom.ipynb
          - section: The greedy method
            contents:
              - solvers/problem.ipynb
              - solvers/greedy.ipynb
              - solvers/descent.ipynb
              - estimators/greedy.ipynb
          - section: The convex relaxation
            contents:
              - solvers/sdp.ipynb
              - solvers/certificate.ipynb
              - solvers/extragradient.ipynb
              - solvers/lowrank.ipynb
              - solvers/kernel_mixture.ipynb
              - estimators/convex.ipynb
              - estimators/multitask.ipynb
              - solvers/public.ipynb
          - section: The inner SVM
            contents:
              - solvers/dual.ipynb
              - solvers/coordinate.ipynb
              - solvers/newton.ipynb
              - solvers/svm.ipynb
              - solvers/quasi_newton.ipynb
      - section: "Beyond the paper: MonotoneSVC"
        contents:
          - estimators/monotone.ipynb
          - heldout/gradient.ipynb
          - heldout/shapes.ipynb
          - heldout/weighting.ipynb
          - heldout/relevance.ipynb
          - heldout/calibration.ipynb
          - heldout/search.ipynb
          - section: Its machinery
            contents:
              - heldout/lanes.ipynb
              - heldout/team.ipynb
              - heldout/newton.ipynb
              - heldout/folds.ipynb
              - heldout/features.ipynb
              - heldout/options.ipynb
              - heldout/fitting.ipynb
      - section: Experiments
        contents:
          - experiments/synthetic.ipynb
          - experiments/corel.ipynb
          - experiments/documents_and_pixels.ipynb
          - experiments/protocol.ipynb
          - datasets.ipynb
      - section: Benchmarks
        contents:
          - benchmarks/comparison.ipynb
          - benchmarks/monotone.ipynb
          - benchmarks/solvers.ipynb
          - benchmarks/scaling.ipynb
          - benchmarks/dask.ipynb
          - benchmarks/data.ipynb
          - benchmarks/baselines.ipynb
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
          - section: Estimators and arrays
            contents:
              - package.ipynb
              - estimators/base.ipynb
              - estimators/checks.ipynb
              - estimators/paper.ipynb
              - mappings/rows.ipynb
              - mappings/design.ipynb
              - mappings/jit.ipynb
          - section: Reading files
            contents:
              - io/text.ipynb
              - io/rows.ipynb
              - io/header.ipynb
              - io/numbers.ipynb
              - io/names.ipynb
              - io/summaries.ipynb
              - io/layout.ipynb
              - io/matrices.ipynb
              - io/labels.ipynb
              - io/table.ipynb
              - io/read.ipynb
              - io/align.ipynb
          - section: Saving and the command line
            contents:
              - io/writing.ipynb
              - io/encoding.ipynb
              - io/saving.ipynb
              - io/arguments.ipynb
              - io/baseline.ipynb
              - cli.ipynb
              - io/main.ipynb
          - section: Plots
            contents:
              - plots/common.ipynb
              - plots/curve.ipynb
              - plots/boundary.ipynb
              - plots/fit.ipynb
              - plots/features.ipynb
          - section: Explorers
            contents:
              - explore/shape.ipynb
              - explore/mix.ipynb
              - explore/solver.ipynb
              - explore/compare.ipynb
              - explore/data.ipynb
              - explore/panels.ipynb
              - explore/static.ipynb
              - explore/explorer.ipynb
          - section: Dask
            contents:
              - dask/blocks.ipynb
              - dask/operators.ipynb
              - dask/matrix.ipynb
              - dask/lazy.ipynb
          - section: Measuring
            contents:
              - benchmarks/store.ipynb
              - benchmarks/clock.ipynb
              - benchmarks/tables.ipynb
