name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Node ${{ matrix.node }} on ${{ matrix.runtime }} ${{ matrix.redis-image }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: 20, runtime: processes }
          - { node: 22, runtime: containers, redis-image: "redis:7-alpine" }
          - { node: 24, runtime: containers, redis-image: "valkey/valkey:8-alpine" }
    env:
      RINGWAY_FLEET_RUNTIME: ${{ matrix.runtime }}
      REDIS_IMAGE: ${{ matrix.redis-image }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
      - run: npm test
      - run: npm run test:long

  package:
    name: Lint, types, package, release and examples
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          # The last release is built from its commit.
          fetch-depth: 0
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - run: node test/scripts/install-programs.mjs
      - run: .ci/run setup lint types build package release examples

  next:
    name: Under a real Next.js
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - run: node test/scripts/install-programs.mjs
      - run: .ci/run next

  orm:
    name: Under real ORMs, and behind PgBouncer
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - run: .ci/run orm

  oldest:
    name: The package on the oldest Node that it allows
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - id: engines
        run: jq -r '"node=" + (.engines.node | ltrimstr(">=")) + ".0"' package.json >>"$GITHUB_OUTPUT"
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ steps.engines.outputs.node }}
      - run: node test/scripts/install-programs.mjs
      - run: npm run setup
      # Vitest needs a later Node, so this installs the package both ways and runs it on real servers.
      - run: node test/packaging/check-install.mjs

  runtimes:
    name: The package under Bun and Deno
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v3
      - run: node test/scripts/install-programs.mjs
      # Without micromamba the step would be skipped, and pass.
      - run: micromamba --version && .ci/run setup bun_deno
