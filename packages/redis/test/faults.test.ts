import { expect, test } from 'vitest';
import { replyFault } from '../src/faults.ts';

test.each([
  ['LOADING Redis is loading the dataset in memory', 'UNAVAILABLE'],
  ['BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.', 'UNAVAILABLE'],
  ['MISCONF Redis is configured to save RDB snapshots', 'UNAVAILABLE'],
  ["ERR Error running script (call to f_1): @user_script:3: @user_script: 3: -READONLY You can't write", 'UNAVAILABLE'],
  ['ERR Error running script (call to f_1): @user_script:3: @user_script: 3: -OOM command not allowed', 'REFUSED'],
  ['MOVED 3999 127.0.0.1:6381', 'MISCONFIGURED'],
  ['CLUSTERDOWN Hash slot not served', 'MISCONFIGURED'],
  ['ERR Protocol error: invalid bulk length', 'VALUE_TOO_LARGE'],
  ["NOPERM User app has no permissions to access the 'READONLY' key", 'REFUSED'],
  ['WRONGTYPE Operation against a key holding the wrong kind of value', 'REFUSED'],
  ['ERR ACL failure in script: No permissions to access a key', 'REFUSED'],
  ['ERR Connection refused', 'UNAVAILABLE'],
  ['no upstream host', 'UNAVAILABLE'],
  ['upstream failure', 'UNAVAILABLE'],
  ['ERR max requests limit exceeded', 'UNAVAILABLE'],
])('"%s" is %s', (message, code) => {
  expect(replyFault(message).code).toBe(code);
});

test('arguments that the server echoes stay out of the message', () => {
  const { message } = replyFault("ERR unknown command 'set', with args beginning with: 'k' 'private'");
  expect(message).toBe(`the server answered "ERR unknown command 'set'"`);
});

test('so does a key that the server quotes', () => {
  const { message } = replyFault("NOPERM User app has no permissions to access the 'reset:it's private' key", 'get');
  expect(message).toBe(`the server answered "NOPERM User app has no permissions to access the '…' key"`);
});

test.each([
  ['config', 'ERR Unsupported CONFIG parameter', 'REFUSED'],
  ['config', 'LOADING Redis is loading the dataset in memory', 'UNAVAILABLE'],
  ['eval', "NOPERM User app has no permissions to run the 'eval' command", 'MISCONFIGURED'],
  ['eval', 'NOPERM No permissions to access a key', 'REFUSED'],
])('in reply to %s, "%s" is %s', (command, message, code) => {
  expect(replyFault(message, command).code).toBe(code);
});
