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
