name: gate

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.15-bookworm # .ci/run installs Debian's packages
      # The tests kill processes, whose orphans must be collected, and make namespaces.
      options: --init --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: pip install uv && UV_PYTHON_BIN_DIR=/usr/local/bin uv python install 3.14 # for the tests
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" # the runner's user owns it
      - name: Tests, lint and the gate
        run: .ci/run
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate-receipt
          path: build/gate-receipt.json

  # These have yet to pass, so the docs call both systems untested.
  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # the vendored Core is checked by its hashes
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: pip install . pytest hypothesis filelock uv hatchling
      - run: dsh-ihow-memory demo
      - run: |
          dsh-ihow-memory add "The billing service listens on port 7421."
          dsh-ihow-memory reindex
          dsh-ihow-memory purge "$(dsh-ihow-memory search billing | cut -f1)" --yes
          dsh-ihow-memory doctor
      - run: pytest tests/unit
