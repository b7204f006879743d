# The cluster tests against the real k3s, RKE2 and Cilium.
name: upstream

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  clusters:
    strategy:
      fail-fast: false
      matrix:
        suite: [k3s, rke2]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - name: Trust Debian's archive, from which the lab's hosts are built
        run: sudo apt-get update -qq && sudo apt-get install -y -qq debian-archive-keyring
      - name: Test
        env:
          SUITE: ${{ matrix.suite }}
        run: sudo env "PATH=$PATH" make test-upstream SUITES="./internal/e2e/clusters/$SUITE"
