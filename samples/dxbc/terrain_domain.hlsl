// Tessellation: the domain shader that places each new vertex on a height map.
cbuffer Camera : register(b0)
{
    float4x4 view_projection;
    float height_scale;
};

Texture2D<float> heights : register(t0);
SamplerState bilinear : register(s0);

struct Corner
{
    float3 position : POSITION;
    float2 uv : TEXCOORD;
};

struct Factors
{
    float edges[3] : SV_TessFactor;
    float inside : SV_InsideTessFactor;
};

struct Vertex
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
};

[domain("tri")]
Vertex main(Factors factors, float3 at : SV_DomainLocation, const OutputPatch<Corner, 3> patch)
{
    float3 position = patch[0].position * at.x + patch[1].position * at.y + patch[2].position * at.z;
    Vertex v;
    v.uv = patch[0].uv * at.x + patch[1].uv * at.y + patch[2].uv * at.z;
    position.y += heights.SampleLevel(bilinear, v.uv, 0) * height_scale;
    v.position = mul(float4(position, 1), view_projection);
    return v;
}
