#version 460
layout(location = 0) in vec2 corner;
layout(location = 1, component = 1) in int weight;
layout(location = 0) out ivec3 ids;

void main() {
    gl_Position = vec4(corner, weight, 1);
    ids = ivec3(gl_VertexIndex, gl_BaseVertex, gl_InstanceIndex);
}
