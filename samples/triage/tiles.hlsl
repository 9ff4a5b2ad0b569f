// A miscompile that needs an edge case to show: tiles.spv shifts the sign into the material.
StructuredBuffer<uint> tiles : register(t0);
StructuredBuffer<float> gloss : register(t1);
RWStructuredBuffer<float> shine : register(u0);

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint tile = tiles[id];
    uint material = tile >> 28;
    uint lights = countbits(tile & 0xffff);
    float sum = 0.25;
    if (lights > 0)
        sum += gloss[material] * lights;
    shine[id] = sum;
}
