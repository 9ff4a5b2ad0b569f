#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Results { uint results[][8]; };
shared uint handed[8];

void main() {
    uint i = gl_LocalInvocationIndex;
    results[0][i] = subgroupAdd(i);
    results[1][i] = subgroupExclusiveMul(i + 1);
    results[2][i] = subgroupClusteredMax(i, 2);
    results[3][i] = subgroupShuffleXor(i, 3) * 10 + subgroupQuadSwapVertical(i);
    results[4][i] = subgroupBallotExclusiveBitCount(subgroupBallot(i % 2 == 0)) + 10 * uint(subgroupAllEqual(i / 4));
    if (i % 3 == 0) results[5][i] = subgroupBallot(true).x;
    else results[5][i] = subgroupBroadcastFirst(i);
    // Lanes that break in different rounds do not meet before the loop's merge.
    for (uint round = 0;; round++) {
        if (i % 2 == round) {
            results[6][i] = subgroupBallot(true).x;
            break;
        }
    }
    results[7][i] = subgroupBallot(true).x;
    handed[i] = i;
    barrier();
    results[8][i] = handed[7 - i];
}
