name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12 # Ubuntu has Chromium and Firefox only as snaps
      # Tests kill servers, which an init must reap, and one mounts a small disk. Browsers need shared memory.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined --shm-size 2g
    env:
      LANG: C.UTF-8
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -y -qq ca-certificates git
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Lint and test
        # The runner's user owns the checkout and HOME, to which git and Firefox object when they run as root.
        run: |
          export HOME=/root
          git config --global --add safe.directory "$PWD"
          .ci/run
