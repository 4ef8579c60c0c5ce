packages:
  - packages/*
  - test/bench
  - test/next
  - test/orm
  - test/postgres-server
  - examples
  - examples/next-app

# These work without their install scripts, which build optional speed-ups or only check the install.
ignoredBuiltDependencies:
  - "@prisma/engines"
  - cpu-features
  - esbuild
  - msgpackr-extract
  - prisma
  - protobufjs
  - sharp
  - ssh2
  - unrs-resolver

overrides:
  # pnpm would install this optional peer for everybody. Only the packages that run Next.js need it.
  "ringway>next": "-"
  # The suite lists these two and imports neither.
  "@keyv/test-suite>sqlite3": "-"
  "@keyv/test-suite>@vitest/coverage-v8": "-"
