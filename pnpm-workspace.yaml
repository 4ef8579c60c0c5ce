packages:
  - packages/*
  - test/bench
  - test/postgres-server
  - examples

# These work without their install scripts, which build optional speed-ups or only check the install.
ignoredBuiltDependencies:
  - cpu-features
  - esbuild
  - msgpackr-extract
  - protobufjs
  - ssh2
  - unrs-resolver

# The suite lists these two and imports neither.
overrides:
  "@keyv/test-suite>sqlite3": "-"
  "@keyv/test-suite>@vitest/coverage-v8": "-"
