-- Each function whose name starts with "in_" must be sampled under exactly one stack.
local STEPS = 20000000

local function doomed(depth)
    if depth == 0 then error("as planned") end
    doomed(depth - 1)
end

function in_after_pcall() crunch(STEPS) end
function in_handler() crunch(STEPS) end
function in_after_try() crunch(STEPS) end
function in_tail() crunch(STEPS) end
function in_nested() crunch(STEPS) end
function in_after_yield() crunch(STEPS) end
function in_after_death() crunch(STEPS) end

function catcher()
    pcall(pcall)
    pcall(doomed, 20)
    in_after_pcall()
    xpcall(error, in_handler)
    try(function() doomed(3) end)
    in_after_try()
end

function replaced() return in_tail() end

function inner()
    pcall(function() coroutine.yield(); doomed(2) end)
    in_nested()
    coroutine.yield()
    doomed(4)
end

function outer(child)
    coroutine.resume(child)
    in_after_yield()
    coroutine.resume(child)
    in_after_death()
end

catcher()
replaced()
for _ = 1, 2000 do coroutine.wrap(function() coroutine.yield() end)() end
collectgarbage()
local child = coroutine.create(inner)
coroutine.resume(child)
coroutine.wrap(outer)(child)
