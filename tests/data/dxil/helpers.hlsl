// dxc -T ps_6_6
struct Targets { uint4 first : SV_Target0; uint4 second : SV_Target2; };

Targets main(float4 position : SV_Position)
{
    uint pixel = uint(position.x) + 2 * uint(position.y);
    if (pixel == 1)
        discard;
    uint turns = 0;
    while (WaveReadLaneFirst(pixel) != pixel)
        turns++;
    Targets targets;
    targets.first = uint4(WaveActiveSum(pixel + 1), WaveActiveBallot(true).x, WaveReadLaneFirst(pixel), WaveIsFirstLane());
    targets.second = uint4(WaveActiveAllTrue(pixel >= 2), WaveActiveAllEqual(pixel / 2), QuadReadAcrossY(uint(IsHelperLane())), turns);
    return targets;
}
