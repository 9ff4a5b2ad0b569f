// dxc -T as_6_5
struct Payload { uint lanes[2]; float2 scale; };
groupshared Payload payload;
RWStructuredBuffer<uint> launched : register(u0);

[numthreads(2, 1, 1)]
void main(uint lane : SV_GroupIndex)
{
    payload.lanes[lane] = lane + 5;
    payload.scale = float2(1, 2);
    DispatchMesh(3, 2, 1, payload);
    launched[lane] = 1;
}
