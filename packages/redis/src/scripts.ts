// These are sent whole, with EVAL. Recovering from an EVALSHA that the server has forgotten would put the script
// behind commands that were called after it.

const UNLESS_CHANGED = `local v = redis.call('GET', KEYS[1])
if not v or redis.sha1hex(v) ~= ARGV[1] then return false end`;

/** Takes a digest, then the arguments of SET that follow the key. Gives nil on a conflict. */
export const PUT_IF_UNCHANGED = `${UNLESS_CHANGED}
return redis.call('SET', KEYS[1], unpack(ARGV, 2))`;

/** The same with the old value in place of its digest, which is cheaper for a small one. */
export const PUT_IF_EQUAL = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return false end
return redis.call('SET', KEYS[1], unpack(ARGV, 2))`;

/**
 * The same for many keys, in order. Each takes its old value, its new one, and its TTL in milliseconds or ''. Gives 1 or
 * 0 for each. A key may come twice, so the script notes what it has written.
 */
export const PUT_MANY_IF_EQUAL = `local old, new, done = redis.call('MGET', unpack(KEYS)), {}, {}
for i, key in ipairs(KEYS) do
done[i] = 0
if (new[key] or old[i]) == ARGV[3*i-2] then
local value, ttl = ARGV[3*i-1], ARGV[3*i]
if ttl == '' then redis.call('SET', key, value) else redis.call('SET', key, value, 'PX', ttl) end
new[key], done[i] = value, 1
end
end
return done`;

/**
 * Takes the first and the last millisecond of the server's time in which it may run, then for each key its value, and
 * its TTL in milliseconds or ''. Gives 1, or 0 if it has set none of them.
 */
export const PUT_IN_TIME = `local t = redis.call('TIME')
t = t[1]*1000 + t[2]/1000
if t < ARGV[1]+0 or t > ARGV[2]+0 then return 0 end
for i, key in ipairs(KEYS) do
local value, ttl = ARGV[2*i+1], ARGV[2*i+2]
if ttl == '' then redis.call('SET', key, value) else redis.call('SET', key, value, 'PX', ttl) end
end
return 1`;

/** Takes the arguments of SET that follow the key. It does what SET does, but only for a user who may run scripts. */
export const PUT = `return redis.call('SET', KEYS[1], unpack(ARGV))`;

/** Takes a digest. Gives nil on a conflict. */
export const DELETE_IF_UNCHANGED = `${UNLESS_CHANGED}
return redis.call('DEL', KEYS[1])`;

/** PERSIST alone does not tell a missing key from one that had no expiry. */
export const KEEP_FOR_EVER = `redis.call('PERSIST', KEYS[1])
return redis.call('EXISTS', KEYS[1])`;

export const NOT_A_COUNTER = -1;
export const OVERFLOW = -2;

/** Takes a delta, then the expiry arguments of SET for a new counter. Gives the count as text, or a code above. */
export const INCREMENT = `local v = redis.call('GET', KEYS[1])
if v and not string.find(v, '^%d+ *$') then return ${NOT_A_COUNTER} end
local old = tonumber(v or 0)
local new = math.max(0, old + ARGV[1])
if math.max(old, new) > ${Number.MAX_SAFE_INTEGER} then return ${OVERFLOW} end
new = string.format('%.0f', new)
if v then redis.call('SET', KEYS[1], new, 'KEEPTTL') else redis.call('SET', KEYS[1], new, unpack(ARGV, 2)) end
return new`;

/**
 * Gives replicas something to acknowledge, and leaves nothing behind. Deleting a missing key is not replicated, but
 * it counts as a write, and a script that has written may go on though the server is full.
 */
export const LEAVE_TRACE = `redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], '')
return redis.call('DEL', KEYS[1])`;

/**
 * Takes a digest, or '' for an empty key, then the arguments of SET that follow the key. Gives nil on a conflict. Its
 * DEL lets it write to a full server, as above.
 */
export const PUT_THOUGH_FULL = `local v = redis.call('GET', KEYS[1])
if (v and redis.sha1hex(v) or '') ~= ARGV[1] then return false end
redis.call('DEL', KEYS[1])
return redis.call('SET', KEYS[1], unpack(ARGV, 2))`;

/**
 * Takes the note that it expects and one to replace it, or '' for none, then names of INFO's fields. Gives the error
 * that a write meets, the note, the time in two parts, and the fields. What the server hides is ''. PERSIST is a
 * write that changes nothing: a replica refuses it, and a full server takes the SET after it.
 */
export const CHECK_SERVER = `local function try(...)
local ok, reply = pcall(redis.pcall, ...)
return ok and reply or ''
end
local write, note, time = try('PERSIST', KEYS[1]), try('GET', KEYS[1]), try('TIME')
if type(note) ~= 'string' then note = '' end
if ARGV[2] ~= '' and note == ARGV[1] and try('SET', KEYS[1], ARGV[2]).ok then note = ARGV[2] end
local facts = {type(write) == 'table' and write.err or '', note, time[1] or '', time[2] or ''}
local info = ARGV[3] and try('INFO')
for i = 3, #ARGV do
local _, at = string.find(type(info) == 'string' and info or '', '\\n' .. ARGV[i] .. ':', 1, true)
facts[i + 2] = at and string.match(info, '^[^\\r\\n]*', at + 1) or ''
end
return facts`;

/** Gives the server's counts of PING, or ''. */
export const COUNT_PINGS = `local info = redis.pcall('INFO', 'commandstats')
return type(info) == 'string' and string.match(info, 'cmdstat_ping:[^\\r\\n]*') or ''`;

/** Gives 1 if every key holds one of the arguments, and 0 at the first that does not. */
export const HOLDS_ONLY = `local cursor = '0'
repeat
local page = redis.call('SCAN', cursor, 'COUNT', 100)
for _, key in ipairs(page[2]) do
if not (string.find(key, ARGV[1], 1, true) or string.find(key, ARGV[2], 1, true)) then return 0 end
end
cursor = page[1]
until cursor == '0'
return 1`;

/** Gives the server's `run_id`, or nil. */
export const READ_RUN_ID = `local info = redis.pcall('INFO', 'server')
return type(info) == 'string' and string.match(info, 'run_id:(%w+)')`;
