// A real miscompile: visible.spv is from vkd3d 1.2, which does not mask a shift's count.
StructuredBuffer<uint> objects : register(t0);
ByteAddressBuffer visible : register(t1);
RWStructuredBuffer<uint> instances : register(u0);

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint object = objects[id];
    uint bits = visible.Load(object / 32 * 4);
    // Direct3D uses only the low five bits of the count.
    instances[id] = (bits >> object) & 1;
}
