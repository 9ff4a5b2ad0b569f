#version 460
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_terminate_invocation : require
layout(binding = 0) buffer Visits { uint visits; };
layout(binding = 1) uniform sampler2D levels;
layout(location = 0) in float height;
layout(location = 0) out vec4 slopes;
layout(location = 1) out vec4 sampled;
layout(location = 2) out float late;

void main() {
    if (gl_FragCoord.xy == vec2(1.5, 0.5)) demote;
    atomicAdd(visits, 1);
    slopes = vec4(dFdxFine(height), dFdyFine(height), dFdxCoarse(height), fwidthCoarse(height));
    sampled = vec4(texture(levels, gl_FragCoord.xy / 2).r, texture(levels, gl_FragCoord.xy / 2, 1).r,
                   textureQueryLod(levels, gl_FragCoord.xy).y, dFdxFine(float(helperInvocationEXT())));
    if (gl_FragCoord.xy == vec2(3.5, 1.5)) terminateInvocation;
    late = dFdxFine(height);
}
