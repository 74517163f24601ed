name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Ubuntu's AppArmor policy denies the runner's Chromium the user namespaces that its sandbox needs.
      - name: Enable Chromium's sandbox
        run: |
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          chromium --headless --dump-dom about:blank
      # The default Linux wheel depends on several GB of CUDA libraries. `make` reuses .venv and keeps this build.
      - name: Install the CPU build of torch
        run: |
          python -m venv .venv
          pipx run uv pip install --python .venv/bin/python --torch-backend cpu --constraints constraints.txt torch
      - run: .ci/run
      - name: Check that the tests used the CPU build of torch
        run: .venv/bin/python -c "import torch; assert torch.version.cuda is None, torch.__version__"
