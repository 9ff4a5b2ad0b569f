#version 460
layout(lines, invocations = 2) in;
layout(line_strip, max_vertices = 3) out;
layout(location = 0) in float height[];
layout(location = 0) out float raised;

void main() {
    for (int i = 0; i < 4; i++) {
        raised = height[i % 2] + 10 * gl_InvocationID;
        EmitVertex();
        if (i == 1) EndPrimitive();
    }
}
