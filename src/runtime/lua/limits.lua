-- Closes the ways around `cpu_limit` and `memory_limit`.
local host, counts_instructions, counts_bytes = ...

if counts_instructions then
  -- Each coroutine has its own count, and one that ends within a batch would never be charged.
  for _, name in ipairs {"create", "wrap"} do
    local make = coroutine[name]
    coroutine[name] = function(body)
      host.charge_batch()
      return make(body)
    end
  end
end

if counts_bytes then
  local function pass(ok, ...)
    if not ok and ... == "not enough memory" then host.out_of_memory() end
    return ok, ...
  end
  local function guard(catch)
    return function(...) return pass(catch(...)) end
  end
  pcall = guard(pcall)
  xpcall = guard(xpcall)
  coroutine.resume = guard(coroutine.resume)
  coroutine.close = guard(coroutine.close)
  -- Lua collects before it gives up on an allocation, but not on one for a long string's buffer.
  collectgarbage("param", "pause", 125)
  collectgarbage("param", "stepmul", 400)
end
