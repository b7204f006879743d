name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        # Some tests build an earlier release from its commit.
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - name: Trust Debian's archive, from which the lab's hosts are built
        run: sudo apt-get update -qq && sudo apt-get install -y -qq debian-archive-keyring
      - name: Fetch upstream's charts and CRDs
        env:
          URL: ${{ vars.UPSTREAM_DATA_URL }}
        run: |
          mkdir "$RUNNER_TEMP/data"
          curl -fsSL -o "$RUNNER_TEMP/data.tar.gz" "${URL:?set the repository variable UPSTREAM_DATA_URL}"
          tar -xzf "$RUNNER_TEMP/data.tar.gz" -C "$RUNNER_TEMP/data"
      - name: Test
        run: sudo env "PATH=$PATH" RUNNER_UPSTREAM_DATA="$RUNNER_TEMP/data" .ci/run
