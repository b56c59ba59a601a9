-- The globals of every script, beyond Lua's own. This runs at each start, so `io` and `invowk`
-- wait for their first use.
local host, is_lazy = ...
local error, load, next, pcall, tostring = error, load, next, pcall, tostring
local getmetatable, setmetatable, concat, pack = getmetatable, setmetatable, table.concat, table.pack

-- Gives the results of a primitive, or raises its message. In a tail call it names the script's line.
local function check(ok, ...)
  if ok then return ... end
  error(..., 2)
end

-- The libraries' own globals, since a script may reuse these names.
local private = {
  host = host, check = check, error = error, getmetatable = getmetatable, rawequal = rawequal,
  select = select, setmetatable = setmetatable, tonumber = tonumber, type = type,
  pack = pack, unpack = table.unpack, match = string.match,
}

local function library(name)
  local function fill(members)
    setmetatable(members, nil)
    load(check(host.library(name)), "=" .. name, "bt", private)(members)
    return members
  end
  if not is_lazy then return fill({}) end
  return setmetatable({}, {
    __index = function(members, key) return fill(members)[key] end,
    __newindex = function(members, key, value) fill(members)[key] = value end,
    __pairs = function(members) return next, fill(members) end,
  })
end

io = library("io")
invowk = library("invowk")
os = {getenv = function(name) return check(host.getenv(name)) end}
arg = pack(select(3, ...))
dofile, loadfile, rawset = nil, nil, nil

function print(...)
  local parts = pack(...)
  for index = 1, parts.n do parts[index] = tostring(parts[index]) end
  return check(host.print(concat(parts, "\t")))
end

-- Lua does not verify bytecode, which could therefore pass by the policy.
function _G.load(chunk, name, _, ...)
  return load(chunk, name, "t", ...)
end

local loaded = {}

function require(name)
  if loaded[name] ~= nil then return loaded[name] end
  local found, text, file = host.module(name)
  if not found then error(text, 2) end
  local chunk, fault = load(text, "@" .. file, "t")
  if not chunk then error(fault, 0) end
  loaded[name] = true
  local ok, value = pcall(chunk)
  if not ok then
    loaded[name] = nil
    error(value, 0)
  end
  if value ~= nil then loaded[name] = value end
  return loaded[name]
end
