name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the site of the committed leaderboards to GitHub Pages
        type: boolean
        default: false

permissions:
  contents: read

env:
  # The CPU build of torch, which is several gigabytes smaller.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Lint, test and gate
        run: .ci/run
      - name: Keep the gate's reports and boards
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gate
          include-hidden-files: true
          path: |
            .tox/gate*.xml
            .tox/gate/tmp/candidate*

  other-systems:
    # These have not been seen to pass, so they do not block a change yet.
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - id: install
        run: python -m pip install -c constraints.txt -e ".[test]"
      - name: Train in worker processes
        timeout-minutes: 10
        run: >-
          bench run --encoder bert-tiny --protocol smoke --arms zero,small-frozen
          --device cpu --workers 2 --out "${{ runner.temp }}/board"
      - name: Test
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          OMP_NUM_THREADS: "1"
        run: python -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

  publish:
    if: inputs.publish
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: python -m pip install -c constraints.txt .
      - run: bench site leaderboards/published/*/ --out "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site
      - id: pages
        uses: actions/deploy-pages@v4
