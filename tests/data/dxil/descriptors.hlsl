// dxc -T cs_6_6
struct Light { float3 colour; float range; };
cbuffer Frame : register(b2, space1) { uint chosen; Light lights[2]; float2 jitter; };
ByteAddressBuffer tables[4] : register(t5);
Texture2D<float> shadows[] : register(t0, space2);
SamplerComparisonState nearer : register(s3);
RWStructuredBuffer<uint> queue : register(u1);

[numthreads(2, 1, 1)]
void main(uint lane : SV_GroupIndex)
{
    RWByteAddressBuffer results = ResourceDescriptorHeap[chosen];
    RWByteAddressBuffer more = ResourceDescriptorHeap[chosen + 1];
    Buffer<uint> words = ResourceDescriptorHeap[7];
    results.Store(lane * 4, tables[NonUniformResourceIndex(lane + 1)].Load(0) + words[lane]);
    more.Store(0, asuint(shadows[chosen].SampleCmpLevelZero(nearer, jitter, lights[1].range)));
    queue[queue.IncrementCounter()] = 9;
}
