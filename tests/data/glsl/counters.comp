#version 450
layout(local_size_x = 4) in;
layout(binding = 0, offset = 4) uniform atomic_uint lanes;
layout(binding = 0) uniform atomic_uint parity[2];
layout(std430, binding = 0) buffer Results { uint words[]; } results[2][3];
uniform uint scale[2];
uniform bool negate;

void main() {
    uint lane = gl_LocalInvocationIndex;
    atomicCounterIncrement(lanes);
    atomicCounterIncrement(parity[lane == 0u ? 0 : 1]);
    memoryBarrierAtomicCounter();
    memoryBarrier();
    results[1][2].words[lane] = negate ? ~lane : lane * scale[1];
}
