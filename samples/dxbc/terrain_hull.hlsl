// Tessellation: a hull shader's phases become functions, joined by a barrier.
cbuffer Camera : register(b0)
{
    float3 eye;
    float detail;
};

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

Factors factors(InputPatch<Corner, 3> patch)
{
    Factors f;
    [unroll] for (uint edge = 0; edge < 3; edge++)
    {
        float3 middle = (patch[(edge + 1) % 3].position + patch[(edge + 2) % 3].position) / 2;
        f.edges[edge] = clamp(detail / distance(middle, eye), 1, 32);
    }
    f.inside = (f.edges[0] + f.edges[1] + f.edges[2]) / 3;
    return f;
}

[domain("tri")]
[partitioning("fractional_odd")]
[outputtopology("triangle_cw")]
[outputcontrolpoints(3)]
[patchconstantfunc("factors")]
Corner main(InputPatch<Corner, 3> patch, uint id : SV_OutputControlPointID)
{
    Corner corner = patch[id];
    corner.position -= eye;
    return corner;
}
