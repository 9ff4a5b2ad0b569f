// dxc -T cs_6_6
RWStructuredBuffer<float> results : register(u0);
groupshared float cells[4];
groupshared uint total;
static const float table[2][3] = { 1, 2, 3, 4, 5, 6 };

[noinline] float twice(float value) { return value * 2; }

[numthreads(4, 1, 1)]
void main(uint lane : SV_GroupIndex)
{
    cells[lane] = table[lane & 1][lane / 2];
    total = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedCompareStoreFloatBitwise(cells[lane], 4.0, 0.5);
    InterlockedAdd(total, lane);
    GroupMemoryBarrierWithGroupSync();
    float local[4];
    for (uint i = 0; i < 4; i++)
        local[(i + lane) & 3] = cells[i];
    precise float sum = mad(local[0], 1.0 + lane, total);
    results[lane] = twice(sum);
}
