name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.steps }} (Python ${{ matrix.python }})
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
        steps: [test]
        include:
          - { python: "3.11", steps: sync lint workflows site }
          - { python: "3.11", steps: install oldest }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # one step installs from this clone's git URL
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run ${{ matrix.steps }}
