// A mesh shader that writes its vertices even when it has no primitive. Build with: dxc -T ms_6_5

cbuffer Job : register(b0) { uint visible; };
struct Vertex { float4 position : SV_Position; };

[numthreads(3, 1, 1)] [outputtopology("triangle")]
void main(uint id : SV_GroupIndex, out vertices Vertex corners[3], out indices uint3 triangles[1])
{
    SetMeshOutputCounts(3, visible & 1);
    corners[id].position = id;
    if (id < (visible & 1))
        triangles[0] = uint3(0, 1, 2);
}
