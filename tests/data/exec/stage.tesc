#version 460
layout(vertices = 3) out;
layout(location = 0) in float height[];
layout(location = 0) out float doubled[];
layout(location = 1) patch out float total;

void main() {
    doubled[gl_InvocationID] = 2 * height[gl_InvocationID];
    barrier();
    total = doubled[0] + doubled[1] + doubled[2];
    gl_TessLevelOuter[gl_InvocationID] = gl_InvocationID;
}
