// A mesh shader that unpacks a meshlet, and culls its back faces with a per-primitive output.
// dxc -T ms_6_5

struct Meshlet { uint firstVertex; uint vertexCount; uint firstTriangle; uint triangleCount; };
struct Vertex { float4 position : SV_Position; float3 colour : COLOR; };
struct Primitive { bool culled : SV_CullPrimitive; };

cbuffer Camera : register(b0) { float4x4 viewProjection; };
StructuredBuffer<Meshlet> meshlets : register(t0);
StructuredBuffer<float3> positions : register(t1);
ByteAddressBuffer packedTriangles : register(t2);

groupshared float2 projected[64];

[outputtopology("triangle")]
[numthreads(64, 1, 1)]
void main(uint lane : SV_GroupIndex, uint group : SV_GroupID,
          out vertices Vertex outVertices[64], out indices uint3 outTriangles[64],
          out primitives Primitive outPrimitives[64])
{
    Meshlet meshlet = meshlets[group];
    uint vertexCount = min(meshlet.vertexCount, 64), triangleCount = min(meshlet.triangleCount, 64);
    SetMeshOutputCounts(vertexCount, triangleCount);

    if (lane < vertexCount) {
        float4 position = mul(viewProjection, float4(positions[meshlet.firstVertex + lane], 1));
        projected[lane] = position.xy / position.w;
        outVertices[lane].position = position;
        outVertices[lane].colour = float3(group & 1, group & 2, group & 4);
    }
    GroupMemoryBarrierWithGroupSync();

    if (lane < triangleCount) {
        uint packed = packedTriangles.Load(4 * (meshlet.firstTriangle + lane));
        uint3 corners = uint3(packed, packed >> 8, packed >> 16) & 63;
        float2 a = projected[corners.y] - projected[corners.x];
        float2 b = projected[corners.z] - projected[corners.x];
        outTriangles[lane] = corners;
        outPrimitives[lane].culled = a.x * b.y < a.y * b.x;
    }
}
