#version 460
layout(triangles) in;
layout(location = 0) in float height[];
layout(location = 1) patch in float lift;
layout(location = 0) out float blended;

void main() {
    blended = dot(gl_TessCoord, vec3(height[0], height[1], height[2])) + lift;
}
