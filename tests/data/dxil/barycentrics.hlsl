// dxc -T ps_6_4 -denorm ftz
float4 main(float3 weights : SV_Barycentrics, nointerpolation float3 corner : CORNER,
            uint view : SV_ViewID, uint rate : SV_ShadingRate) : SV_Target
{
    return float4(GetAttributeAtVertex(corner, 2) * weights, view + rate);
}
