-- Fills the table `invowk`: variables, paths and commands.
local invowk = ...

local function read_only(proxy, name, index, call)
  return setmetatable(proxy, {
    __index = index,
    __call = call,
    __newindex = function() error(name .. " is read-only", 2) end,
    __metatable = false,
  })
end

local function variable(name)
  return check(host.getenv(name))
end

local function commands(kind)
  local function run(_, ...) return check(host[kind](...)) end
  return read_only({}, "invowk." .. kind, function(_, name)
    return function(...) return run(nil, name, ...) end
  end, run)
end

read_only(invowk, "invowk", {
  env = read_only({}, "invowk.env", function(_, name) return variable(name) end),
  state = read_only({}, "invowk.state", function(_, key)
    if key == "bin_path" then return variable("INVOWK_STATE_BIN_PATH") end
  end),
  path = function(path) return check(host.path(path)) end,
  cmd = commands("cmd"),
  capture = commands("capture"),
})
