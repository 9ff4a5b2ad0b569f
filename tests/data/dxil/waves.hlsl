// dxc -T cs_6_5
RWStructuredBuffer<uint> results : register(u0);

[numthreads(8, 1, 1)]
void main(uint lane : SV_GroupIndex)
{
    uint at = lane * 16;
    int value = int(lane) - 3;
    uint4 group = WaveMatch(lane % 3);
    results[at++] = WaveActiveSum(value);
    results[at++] = WaveActiveMin(value);
    results[at++] = WaveActiveMax(uint(value));
    results[at++] = WavePrefixProduct(lane + 1);
    results[at++] = WaveActiveBitXor(1u << lane | 1);
    results[at++] = WaveActiveBallot(lane & 1).x;
    results[at++] = WavePrefixCountBits(lane & 1);
    results[at++] = WaveReadLaneAt(lane * 10, 7 - lane);
    results[at++] = group.x;
    results[at++] = WaveMultiPrefixSum(lane, group);
    results[at++] = WaveMultiPrefixCountBits(lane > 0, group);
    results[at++] = QuadReadAcrossY(lane);
    results[at++] = QuadReadLaneAt(lane, 3 - lane % 4);
    results[at++] = WaveActiveAllEqual(lane / 8) + 2 * WaveActiveAllEqual(lane / 4);
    results[at++] = WaveIsFirstLane();
    // Each lane leaves in its own iteration, so it is alone when it counts.
    for (uint turn = 0;; turn++) {
        if (turn == lane) {
            results[at] = WaveActiveCountBits(true);
            break;
        }
    }
}
