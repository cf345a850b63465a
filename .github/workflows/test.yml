name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The runner's image has conda and Chromium; set-up installs the rest.
      - run: npm test
      - run: npm run test:services
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: notebooks
          path: build/notebooks

  other-platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Set-up fetches its solver with this Python's pip.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: bin/cot-icl doctor
      - run: npm run mocha -- test/engine test/generators test/models test/training
      - run: npm run notebooks -- --check notebooks/00-start-here.ipynb
