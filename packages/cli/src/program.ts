import { Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import type { Context } from './command.ts';
import { CODES_HELP } from './doctor/codes.ts';
import { doctor } from './doctor/doctor.ts';
import { inspect } from './inspect/inspect.ts';
import { locate } from './locate/locate.ts';
import { backlog } from './outbox/backlog.ts';
import { relay } from './outbox/relay.ts';
import { outboxSql } from './outbox/sql.ts';
import { plan } from './plan/plan.ts';
import { clear, deleteKeys, invalidate } from './purge/commands.ts';
import { reshard } from './reshard/reshard.ts';
import { simulate } from './simulate/simulate.ts';
import { stats } from './stats/stats.ts';
import { FORMATS } from './trace/read-trace.ts';

const URL_HELP = `
A URL is the one that the application uses, with its parameters. Quote it:
  ringway doctor 'memcached://a:11211,b:11211?replicas=2'
Where it is left out, it comes from CACHE_URL.`;

const KEYS_OR_INPUT = ['[KEY...]', 'or - to read them from standard input, one per line'] as const;

/** The commands and their flags. */
export function createProgram(context: Context): Command {
  const program = new Command('ringway')
    .description('Look into a cache fleet, purge it, and change it.')
    .version(manifest.version)
    .option('--json', 'print only JSON, errors included')
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => `${command.name()} ${command.usage()}` })
    .addHelpText('after', URL_HELP);

  takingKeys(connecting(program.command('locate')))
    .description('show which nodes hold each key')
    .argument('<KEY...>')
    .action((args, flags) => locate(args, flags, context));

  takingKeys(asCache(program.command('inspect')))
    .description("show a key's value, age and tags on each node")
    .argument(...KEYS_OR_INPUT)
    .action((args, flags) => inspect(args, flags, context));

  takingKeys(purging(program.command('delete')))
    .description('invalidate keys')
    .argument(...KEYS_OR_INPUT)
    .action((args, flags) => deleteKeys(args, flags, context));

  purging(program.command('invalidate'))
    .usage('[URL] --tag TAG')
    .description('invalidate the entries that carry a tag')
    .argument('[URL...]')
    .option('-t, --tag <tag>', 'repeat it for more, or give - to read them from standard input', collect)
    .option('-n, --namespace <name>', 'changes nothing, since a tag reaches every namespace', collect)
    .action((args, flags) => invalidate(args, flags, context));

  purging(program.command('clear'))
    .usage('[URL] [-n NAME]')
    .description('invalidate a namespace, or the whole cache')
    .argument('[URL...]')
    .option('-n, --namespace <name>', 'repeat it for a nested one (default: the root)', collect)
    .action((args, flags) => clear(args, flags, context));

  connecting(program.command('plan'))
    .usage('[FROM_URL] TO_URL')
    .description('show what a change moves, and its steps')
    .argument('<TO_URL...>')
    .option('--svg <file>', 'draw the ring and its moving arcs')
    .option('--record', "also ask the old fleet's nodes for their record; otherwise none is contacted")
    .action((urls, flags) => plan(urls, flags, context));

  connecting(program.command('reshard'))
    .usage('[FROM_URL] TO_URL')
    .description('change a running fleet, and follow it to the end')
    .argument('<TO_URL...>')
    .option('--switch-for <duration>', "how long misses are copied from the old fleet (default: the URL's, or 5m)")
    .action((urls, flags) => reshard(urls, flags, context));

  connecting(program.command('doctor').usage('[URL]').argument('[URL]'))
    .description("check each node's health and settings")
    .option('--read-only', 'do not write the short-lived key that tests writes and CAS')
    .addHelpText('after', CODES_HELP)
    .action((url, flags) => doctor(url, flags, context));

  connecting(program.command('stats').usage('[URL]').argument('[URL]'))
    .description('show hit ratio, memory, evictions and skew')
    .option('-w, --watch', 'repeat, and count from one round to the next')
    .option('--interval <duration>', 'the pause between rounds; implies --watch (default: 2s)')
    .option('--rounds <number>', "stop after this many rounds, with the last one's exit code; implies --watch")
    .action((url, flags) => stats(url, flags, context));

  program
    .command('simulate')
    .usage('TRACE --sizes N...')
    .description('try each eviction policy on a log of keys')
    .argument('[TRACE]', 'keys, a table or a log, plain or gzipped; - for standard input')
    .requiredOption('--sizes <entries...>', 'cache sizes in entries, such as 500,10k,1m')
    .option('--policies <names>', 'such as lru,s3-fifo (default: all)')
    .option('--column <column>', "the key's column, by heading or number from 1, or a JSON field such as request.uri")
    .option('--where <column=values>', 'which rows are reads, such as method=GET,HEAD; repeatable', collect)
    .option(
      '--delimiter <text>',
      'what separates the columns, such as ; or tab or space (default: as in the first line)',
    )
    .option('--format <name>', FORMATS.join(', '))
    .action((trace, flags) => simulate(trace, flags, context));

  addOutboxCommands(program, context);
  return program;
}

function addOutboxCommands(program: Command, context: Context): void {
  const outbox = ['--outbox <name>', "the outbox's name (default: ringway)"] as const;
  const database = [
    '--database <url>',
    'the PostgreSQL database (default: DATABASE_URL, or PGHOST and the like)',
  ] as const;

  announcing(program.command('relay'))
    .usage('[URL]')
    .description('invalidate what a PostgreSQL outbox holds, until stopped')
    .argument('[URL...]')
    .option(...database)
    .option(...outbox)
    .option('--poll-interval <duration>', 'how often to look for rows if no notification comes (default: 1s)')
    .option('--report-every <duration>', 'how often to print the counts and the backlog (default: 1m)')
    .action((urls, flags) => relay(urls, flags, context));

  program
    .command('backlog')
    .usage('[DATABASE_URL]')
    .description('show what waits in the outbox')
    .argument('[DATABASE_URL]')
    .option(...database)
    .option(...outbox)
    .action((url, flags) => backlog(url, flags, context));

  program
    .command('outbox-sql')
    .usage('[TABLE]')
    .description("print the SQL for the outbox, or for a table's triggers")
    .argument('[TABLE]')
    .option(...outbox)
    .option('--no-notify', 'for the outbox: let relays poll, and send no NOTIFY')
    .option(
      '-k, --key <template>',
      "a key that a row's change invalidates, such as 'product:{id}'; repeatable",
      collect,
    )
    .option('-t, --tag <template>', "a tag that it invalidates, such as 'brand:{brand_id}'; repeatable", collect)
    .option('-n, --namespace <name>', "the keys' namespace; repeat it for a nested one", collect)
    .option('--schema <name>', "the table's schema (default: found on the search_path)")
    .option('--replace', "remove the table's other watches of this namespace")
    .action((table, flags) => outboxSql(table, flags, context));
}

function connecting(command: Command): Command {
  return command
    .option('--timeout <duration>', "how long to wait for an answer (default: the URL's, at least 2s)")
    .option('--ca <file>', 'trust this certificate authority for TLS')
    .option('--cert <file>', 'a client certificate for TLS')
    .option('--key <file>', "the client certificate's private key");
}

function asCache(command: Command): Command {
  return connecting(command).option('--prefix <prefix>', "the application's prefix, if it is not in the URL");
}

function announcing(command: Command): Command {
  return asCache(command).option('--bus <url>', "the application's bus, if it is not in the URL");
}

function purging(command: Command): Command {
  return announcing(command).option('--wait <duration>', 'how long to keep trying a node that is down (default: 10s)');
}

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function takingKeys(command: Command): Command {
  return command
    .usage('[URL] KEY...')
    .option('-n, --namespace <name>', "the keys' namespace; repeat it for a nested one", collect)
    .option('--keys', 'take every argument as a key, and the URL from CACHE_URL');
}
