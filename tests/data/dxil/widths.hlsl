// dxc -T cs_6_6 -enable-16bit-types
cbuffer Constants : register(b0) { uint16_t first; int16_t second; half third; uint64_t wide; double real; };
StructuredBuffer<uint16_t3> triples : register(t0);
RWByteAddressBuffer results : register(u0);

[numthreads(1, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    results.Store(0, int(second) + first);
    results.Store<half>(4, third * 2);
    results.Store<uint16_t>(6, triples[id + 1].z + first);
    results.Store<uint64_t>(8, wide * 3);
    results.Store<double>(16, real / 4);
    uint64_t before;
    results.InterlockedAdd64(24, wide, before);
    results.Store(32, uint(before >> 32));
}
