#version 450
layout(triangles) in;
layout(points, max_vertices = 3) out;
layout(location = 0) in Vertex { vec3 n; mat2 m; float a[2]; dvec3 d; } v[];
layout(location = 7) in vec2 w[];
layout(location = 0) out float low;
layout(location = 0, component = 2) out vec2 high;
layout(location = 1) out vec4 list[3];
out float gl_ClipDistance[3];
out float gl_CullDistance[2];
layout(location = 3) uniform mat3 t[2];
layout(location = 9) uniform int k;
layout(binding = 0, offset = 4) uniform atomic_uint c[2];
void main() {
    vec2 whole[3] = w;
    for (int i = 0; i < 3; i++) {
        high = v[i].m[k] + whole[k];
        low = v[k].a[i & 1] + float(v[i].d.z);
        list[k] = vec4(t[k] * v[i].n, atomicCounterIncrement(c[k]) + atomicCounterDecrement(c[0]));
        gl_ClipDistance[k] = 1.0;
        gl_CullDistance[1] = 2.0;
        gl_Position = gl_in[i].gl_Position;
        gl_PrimitiveID = gl_PrimitiveIDIn;
        EmitVertex();
    }
}
