-- For lua_host: the same loop, run for 60, 30 and 10 parts of the time by three different ways.
local PART = 100000

local function churn(parts)
    local x = 0
    for i = 1, parts * PART do x = (x * 31 + i) % 1000003 end
    return x
end

function sixty()
    churn(6)
end

-- Called from C.
function thirty()
    churn(1)
end

-- A coroutine.
function ten()
    while true do
        churn(1)
        coroutine.yield()
    end
end

function doomed(depth)
    if depth == 0 then error("as planned") end
    doomed(depth - 1)
end

local resume_ten = coroutine.wrap(ten)

function round()
    pcall(doomed, 5)
    sixty()
    times(3, thirty)
    resume_ten()
end

for _ = 1, tonumber(os.getenv("ROUNDS") or 60) do
    round()
end
