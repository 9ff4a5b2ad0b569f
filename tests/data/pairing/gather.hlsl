// A compute shader with a counter and an unbounded array. Build with: dxc -T cs_6_0

cbuffer Job : register(b0) { uint source; uint threshold; };
StructuredBuffer<uint> keys : register(t0);
Buffer<uint> weights : register(t1);
ByteAddressBuffer pages[] : register(t0, space1);
RWStructuredBuffer<uint> chosen : register(u0);
RWByteAddressBuffer sums : register(u1);

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint key = keys[id + threshold];
    sums.Store(4 * id, pages[source].Load(4 * id) + weights[id] * key);
    if (key > threshold)
        chosen[chosen.IncrementCounter()] = key + id;
}
