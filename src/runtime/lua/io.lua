-- Fills the table `io`. A file is a table, so that its methods work with `.` as well as `:`.
local io = ...
local methods = {}
local File = {__name = "FILE*"}

local function wrap(handle)
  return setmetatable({handle = handle}, File)
end

-- Like `check`, for a primitive that is called only for its effect.
local function then_give(result, ok, message)
  if ok then return result end
  error(message, 2)
end

function File.__index(file, name)
  local method = methods[name]
  if not method then return nil end
  file[name] = function(...)
    if rawequal((...), file) then return method(...) end
    return method(file, ...)
  end
  return file[name]
end

function File.__close(file)
  if io.type(file) == "file" then return methods.close(file) end
end

local function read_one(file, format)
  if type(format) ~= "string" or not match(format, "^%*?n") then
    return host.read(file.handle, format)
  end
  local ok, word = host.read_numeral(file.handle)
  if not ok then return ok, word end
  return ok, tonumber(word)
end

function methods.read(file, ...)
  if select("#", ...) == 0 then return check(host.read(file.handle, "l")) end
  local values = pack(...)
  for index = 1, values.n do
    local ok, value = read_one(file, values[index])
    if not ok then error(value, 2) end
    values[index] = value
    if value == nil then return unpack(values, 1, index) end
  end
  return unpack(values, 1, values.n)
end

function methods.lines(file, ...)
  local formats = pack(...)
  return function() return methods.read(file, unpack(formats, 1, formats.n)) end
end

function methods.write(file, ...)
  return then_give(file, host.write(file.handle, ...))
end

function methods.flush(file)
  return then_give(true, host.write(file.handle))
end

function methods.seek(file, whence, offset)
  return check(host.seek(file.handle, whence or "cur", offset or 0))
end

function methods.close(file)
  local ok, closed = host.close(file.handle)
  if not ok then error(closed, 2) end
  if closed then return true end
  return nil, "cannot close standard file"
end

function io.type(value)
  if getmetatable(value) ~= File then return nil end
  return check(host.is_open(value.handle)) and "file" or "closed file"
end

function io.open(path, mode)
  local ok, handle, message, code = host.open(path, mode or "r")
  if not ok then error(handle, 2) end
  if handle then return wrap(handle) end
  return nil, message, code
end

-- Its error names the line that called its caller.
local function open_or_raise(path, mode)
  local ok, handle, message = host.open(path, mode)
  if not ok or not handle then error(message or handle, 3) end
  return wrap(handle)
end

io.stdin = wrap(check(host.stream(0)))
io.stdout = wrap(check(host.stream(1)))
io.stderr = wrap(check(host.stream(2)))

local current = {r = io.stdin, w = io.stdout}

local function selector(mode)
  return function(file)
    if file ~= nil then
      current[mode] = getmetatable(file) == File and file or open_or_raise(file, mode)
    end
    return current[mode]
  end
end

io.input = selector("r")
io.output = selector("w")

function io.read(...) return methods.read(current.r, ...) end
function io.write(...) return methods.write(current.w, ...) end
function io.flush() return methods.flush(current.w) end
function io.close(file) return methods.close(file or current.w) end

function io.lines(path, ...)
  if path == nil then return methods.lines(current.r, ...) end
  local file = open_or_raise(path, "r")
  local next_values = methods.lines(file, ...)
  local function close_at_end(first, ...)
    if first == nil then methods.close(file) end
    return first, ...
  end
  return function() return close_at_end(next_values()) end, nil, nil, file
end
