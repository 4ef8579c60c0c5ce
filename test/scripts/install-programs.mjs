// Installs the programs that the tests start. The servers are needed even beside a container engine,
// since the tests of logins, TLS and socket paths always run them locally. The argument `orm` adds PgBouncer.
import { spawnSync } from 'node:child_process';
import { run } from './checkout.mjs';

const REDIS = process.env.REDIS_PROGRAM || 'redis-server';

function succeeds(program, ...args) {
  return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
}

/** Debian keeps saslpasswd2 in /usr/sbin, which is not on an ordinary user's PATH. */
function hasProgram(name) {
  return succeeds('sh', '-c', 'PATH="$PATH:/usr/sbin"; command -v "$0"', name);
}

function hasDebianPackage(name) {
  return spawnSync('dpkg-query', ['--status', name], { encoding: 'utf8' }).stdout?.includes('install ok installed');
}

/** Debian and Homebrew keep the server's programs off the PATH, in a folder for each version. */
function hasPostgres() {
  const places = '/usr/lib/postgresql/* /opt/homebrew/opt/postgresql@* /usr/local/opt/postgresql@*';
  return (
    hasProgram('pg_ctl') || succeeds('sh', '-c', `for each in ${places}; do [ -x "$each/bin/pg_ctl" ] && exit; done`)
  );
}

const hasApt = hasProgram('apt-get');
const NEEDS = [
  { name: 'memcached', found: hasProgram('memcached'), apt: 'memcached', brew: 'memcached' },
  { name: REDIS, found: hasProgram(REDIS), apt: 'redis-server', brew: 'redis' },
  { name: 'redis-cli', found: hasProgram('redis-cli'), apt: 'redis-tools', brew: 'redis' },
  { name: 'PostgreSQL', found: hasPostgres(), apt: 'postgresql', brew: 'postgresql@17' },
  { name: 'twemproxy', found: hasProgram('nutcracker'), apt: 'nutcracker' },
  { name: 'openssl', found: hasProgram('openssl'), apt: 'openssl', brew: 'openssl' },
  { name: 'saslpasswd2', found: hasProgram('saslpasswd2'), apt: 'sasl2-bin' },
  { name: 'the SASL modules', found: !hasApt || hasDebianPackage('libsasl2-modules'), apt: 'libsasl2-modules' },
  { name: 'pymemcache', found: succeeds('/usr/bin/python3', '-c', 'import pymemcache'), apt: 'python3-pymemcache' },
];
if (process.argv[2] === 'orm')
  NEEDS.push({ name: 'PgBouncer', found: hasProgram('pgbouncer'), apt: 'pgbouncer', brew: 'pgbouncer' });

function namesOf(needs) {
  return needs.map((need) => need.name).join(', ');
}

function installWithApt(packages) {
  const sudo = process.getuid() === 0 ? [] : ['sudo'];
  const [program, ...aptGet] = [...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq'];
  run(program, [...aptGet, 'update']);
  run(program, [...aptGet, 'install', '--yes', '--no-install-recommends', ...packages]);
}

/** Gives the needs that are still unmet. */
function install(missing) {
  const installer = hasApt ? 'apt' : hasProgram('brew') ? 'brew' : undefined;
  const packages = [...new Set(missing.flatMap((need) => need[installer] ?? []))];
  if (packages.length === 0) return missing;
  console.error(`The tests need ${namesOf(missing)}. Installing with ${installer}: ${packages.join(' ')}`);
  try {
    if (installer === 'apt') installWithApt(packages);
    else run('brew', ['install', ...packages]);
    return missing.filter((need) => !need[installer]);
  } catch (error) {
    console.error(error.message);
    return missing;
  }
}

const unmet = install(NEEDS.filter((need) => !need.found));
if (unmet.length > 0) console.error(`Could not install ${namesOf(unmet)}. The tests that need them will fail.`);
