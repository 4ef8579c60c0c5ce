import type { Fault } from '../command.ts';
import type { Problem } from './problem.ts';

/** By what the fault's message holds. These come before the advice in the message, which is meant for code. */
const BY_MESSAGE: readonly (readonly [RegExp, string])[] = [
  [
    /TLS failed.*(SELF_SIGNED|UNABLE_TO_(VERIFY|GET))/,
    'Trust its authority: --ca FILE here, and tls.ca in the application',
  ],
  [/TLS failed.*ALTNAME/, 'Use a host name that its certificate lists'],
  [/TLS failed.*EXPIRED/, 'Renew its certificate'],
  [/TLS failed.*CERTIFICATE_REQUIRED/, 'Give a client certificate: --cert and --key here, and tls in the application'],
  [/ENOTFOUND|EAI_AGAIN/, 'Check the spelling of the host name, and that DNS knows it from here'],
  [/cannot confirm writes/, 'Give the user +wait +eval ~~rw:* in its ACL, or set confirm=primary'],
  [/turns CLUSTER SLOTS down/, 'Give the user +cluster|slots and +cluster|nodes'],
  [/turns SENTINEL down/, 'Allow the user SENTINEL master, replicas and get-master-addr-by-name'],
  [/\bOOM\b|out of memory/, 'Let the server evict, or give it more memory'],
  [
    /NOPERM|user executing the script/,
    'Give the user +get +mget +set +del +pexpire +persist +exists +eval ~~rw:* in its ACL, and the patterns of its own keys',
  ],
  [/CLUSTERDOWN/, 'Bring the failed shards back; redis-cli --cluster check names them'],
  [/READONLY/, 'List its primary instead'],
  [/\bMISCONF\b/, 'It cannot write its snapshot: set save ""'],
  [/\bLOADING\b/, 'Wait until it has read its data'],
  [/max number of clients/, 'Raise maxclients'],
];

const BY_CODE: Readonly<Record<string, string>> = {
  UNREACHABLE: 'Check that the server runs, listens on this address, and is not behind a firewall',
  TIMEOUT: 'It takes connections but does not answer: check whether it is frozen, swapping or overloaded',
  UNAVAILABLE: 'If it is a proxy, check the servers behind it. If it is hosted, check its status and quota',
  AUTH_FAILED: 'Check the login in the URL, and escape the password with encodeURIComponent',
  PROTOCOL_ERROR: "Check that the URL's scheme and port are this server's",
};

/** A fault as a problem. An adapter's message gives the cause in its first sentence, and any advice after it. */
export function problemOf({ code, message }: Fault): Problem {
  const [, cause = message, advice] = /^([^"]+?)\. ([A-Z].*)$/s.exec(message) ?? [];
  const known = BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
  const remedy = known ?? advice ?? BY_CODE[code] ?? "Look in the server's log";
  return { level: 'failure', code, message: cause.charAt(0).toUpperCase() + cause.slice(1), remedy };
}
