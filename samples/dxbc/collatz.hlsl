// A loop with a branch inside: watch registers become phis at the ssa step.
cbuffer Limits : register(b0)
{
    uint first;
    uint max_steps;
};

RWStructuredBuffer<uint2> results : register(u0);

[numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    uint n = first + id.x;
    uint peak = n;
    uint steps = 0;
    [loop] while (n > 1 && steps < max_steps)
    {
        [branch] if (n & 1)
        {
            n = 3 * n + 1;
            peak = max(peak, n);
        }
        else
        {
            n >>= 1;
        }
        steps++;
    }
    results[id.x] = uint2(steps, peak);
}
