// dxc -T vs_6_1

float4 main(float4 position : POSITION, uint view : SV_ViewID) : SV_Position
{
    return position + view;
}
