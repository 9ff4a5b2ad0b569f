#version 450
// The lanes that return miss the barriers.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint count; uint words[]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane > (count & 3))
        return;
    for (uint turn = 0; turn <= (count & 1); turn++)
        barrier();
    words[lane] += 1;
}
