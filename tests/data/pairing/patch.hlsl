// A domain shader that takes system values from the hull shader. Build with: dxc -T ds_6_0, or fxc /T ds_5_0

struct Point { float2 uv : TEXCOORD; float4 position : SV_Position; };
struct Constants { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float4 bulge : BULGE; };

[domain("tri")]
Point main(Constants constants, float3 at : SV_DomainLocation, const OutputPatch<Point, 3> points)
{
    Point result;
    result.uv = points[0].uv * at.x + points[1].uv * at.y;
    result.position = points[2].position * at.z + constants.bulge;
    return result;
}
