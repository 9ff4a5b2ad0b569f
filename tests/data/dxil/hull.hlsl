// dxc -T hs_6_0
struct Point { float height : HEIGHT; };
struct Constants { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };

Constants constants(InputPatch<Point, 3> before, const OutputPatch<Point, 3> after)
{
    Constants result = { after[0].height, after[1].height, after[2].height, before[1].height };
    return result;
}

[domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [maxtessfactor(5)]
[outputcontrolpoints(3)] [patchconstantfunc("constants")]
Point main(InputPatch<Point, 3> points, uint id : SV_OutputControlPointID)
{
    Point result = { points[2 - id].height * 2 };
    return result;
}
