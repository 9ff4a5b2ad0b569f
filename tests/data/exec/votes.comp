#version 460
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_ARB_shader_ballot : require
#extension GL_ARB_shader_group_vote : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Results { uint results[][8]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    results[0][i] = uint(anyInvocationARB(i == 6));
    results[1][i] = uint(allInvocationsARB(i < 5));
    results[2][i] = uint(allInvocationsEqualARB(i == 1));
    results[3][i] = uint(ballotARB(i % 3 == 0));
    results[4][i] = readInvocationARB(10 * i, 2);
    if (i % 2 == 1) results[5][i] = readFirstInvocationARB(i);
}
