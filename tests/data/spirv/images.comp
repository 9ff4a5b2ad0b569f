#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(constant_id = 7) const uint SHIFT = 0u;
layout(push_constant) uniform Push { uint offset; };
layout(set = 0, binding = 0) uniform sampler2DArray layers[3];
layout(set = 0, binding = 1) uniform samplerCube cube;
layout(set = 0, binding = 2) uniform sampler2DShadow shadow;
layout(set = 0, binding = 3) uniform sampler2DMS samples;
layout(set = 0, binding = 4) uniform usamplerBuffer table;
layout(set = 2, binding = 0, rgba32f) uniform image3D volume;
layout(set = 2, binding = 1, r32ui) uniform uimage2DMS marks;
layout(set = 2, binding = 2) buffer Total { uint total; };

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID.xy);
    vec2 uv = (vec2(at) + 0.3) / 4.0;
    vec4 sum = textureLod(layers[2], vec3(uv, 1), 1.0) + textureLod(cube, vec3(uv, 1), 0.0);
    sum += textureLod(shadow, vec3(uv, 0.5), 0.0) + texelFetch(samples, at, 3);
    imageStore(volume, ivec3(at, 1), sum);
    imageStore(marks, at, 2, texelFetch(table, at.x) + 100u);
    atomicAdd(total, offset << SHIFT);
}
