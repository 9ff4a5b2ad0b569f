// Each output rests on a rule of Direct3D that only an edge case shows.
struct Output
{
    uint4 whole : WHOLE;
    float2 real : REAL;
    uint hash : HASH;
};

Output main(uint4 n : NUMBERS, float4 x : FLOATS, uint id : SV_VertexID)
{
    Output o;
    o.whole = uint4(n.x >> n.y, n.z / n.w, id, 7);
    o.real = float2(x.x != x.y ? 2.0 : 3.0, min(x.z, x.w));
    o.hash = n.x;
    [branch] if (n.y > 2)
        o.hash = n.z * 77777 + 5;
    return o;
}
