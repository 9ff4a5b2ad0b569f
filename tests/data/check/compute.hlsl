// Each entry point NAME has a hazard, and NAME_fine is a near miss. `build` compiles them.

RWStructuredBuffer<uint> results : register(u0);
groupshared uint tile[64];
groupshared uint total;

[numthreads(64, 1, 1)]
void race(uint id : SV_GroupIndex) {
    tile[id] = results[id] + id;
    results[id] = tile[id ^ 1];
}

[numthreads(64, 1, 1)]
void race_fine(uint id : SV_GroupIndex) {
    tile[id] = results[id] + id;
    if (id == 0) total = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(total, tile[id ^ 1]);
    GroupMemoryBarrierWithGroupSync();
    results[id] = total;
}

[numthreads(64, 1, 1)]
void half_written(uint id : SV_GroupIndex) {
    if (id < 32) tile[id] = id;
    GroupMemoryBarrierWithGroupSync();
    results[id] = tile[63 - id];
}

[numthreads(64, 1, 1)]
void unwritten(uint id : SV_GroupIndex) {
    results[id] = tile[id] + 1;
    GroupMemoryBarrierWithGroupSync();
    tile[id] = id;
    GroupMemoryBarrierWithGroupSync();
    results[id + 64] = tile[63 - id];
}

[numthreads(64, 1, 1)]
void neighbour(uint id : SV_GroupIndex) {
    tile[id] = id;
    GroupMemoryBarrierWithGroupSync();
    results[id] = tile[id + 1];
}

#if __SHADER_TARGET_MAJOR >= 6
[numthreads(64, 1, 1)]
void width(uint id : SV_GroupIndex) {
    uint sum = WaveActiveSum(id);
    if (id % 32 == 0) results[id / 32] = sum;
}

[numthreads(64, 1, 1)]
void width_fine(uint id : SV_GroupIndex) {
    uint sum = WaveActiveSum(id);
    if (WaveIsFirstLane()) InterlockedAdd(results[0], sum);
}
#endif
