#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { vec4 results[]; };
layout(binding = 1) uniform texture2D plane;
layout(binding = 2) uniform sampler linear;
layout(binding = 3) uniform sampler nearest;
layout(binding = 4) uniform samplerCube cube;
layout(binding = 5) uniform sampler3D volume;
layout(binding = 6) uniform sampler1DArray strips;
layout(binding = 7) uniform isampler2DMS samples;
layout(binding = 8) uniform sampler2D absent;
layout(binding = 9, rgba8) uniform image2D canvas;
layout(binding = 10, r32ui) uniform uimageBuffer tally;

#define LINEAR sampler2D(plane, linear)
#define NEAREST sampler2D(plane, nearest)
#define SHADOW sampler2DShadow(plane, linear)

void main() {
    results[0] = vec4(textureLod(LINEAR, vec2(0.5, 0.25), 0).r, textureLod(LINEAR, vec2(0, 0.25), 0).r,
                      textureLod(LINEAR, vec2(0.25), 0.5).r, textureLod(LINEAR, vec2(0.25), 9).r);
    results[1] = vec4(textureLod(NEAREST, vec2(0.6), 0).r, textureLod(NEAREST, vec2(1.2, 0.2), 0).r,
                      textureLod(NEAREST, vec2(0.2, -0.1), 0).r, textureLodOffset(NEAREST, vec2(0.2), 0, ivec2(0, 1)).r);
    results[2] = textureGather(LINEAR, vec2(0.5));
    results[3] = textureGather(SHADOW, vec2(0.5), 2.5);
    results[4] = vec4(textureLod(SHADOW, vec3(0.5, 0.5, 3.5), 0), textureProjLod(NEAREST, vec3(1.5, 0.5, 2), 0).r,
                      textureGrad(LINEAR, vec2(0.25), vec2(1, 0), vec2(0)).r, texelFetch(LINEAR, ivec2(0), 1).r);
    results[5] = texelFetch(LINEAR, ivec2(2, 0), 0);
    results[6] = vec4(textureSize(LINEAR, 1), textureQueryLevels(LINEAR), textureSize(strips, 0).y);
    results[7] = vec4(textureLod(cube, vec3(-2, 0, 0), 0).r, textureLod(cube, vec3(0, 0, 1), 0).r,
                      textureLod(cube, vec3(1, 0, 1), 0).r, textureLod(cube, vec3(0, -1, 0), 0).r);
    results[8] = vec4(textureLod(volume, vec3(0.5), 0).r, textureLod(strips, vec2(0.25, 7), 0).r,
                      texelFetch(samples, ivec2(1, 0), 1).r, textureSamples(samples));
    results[9] = textureLod(absent, vec2(0.5), 0) + textureSize(absent, 0).xyxy;
    imageStore(canvas, ivec2(1, 0), vec4(-1, 0.2, 0.6, 2));
    imageStore(canvas, ivec2(2, 0), vec4(1));
    results[10] = vec4(imageLoad(canvas, ivec2(1, 0)).ra, imageAtomicAdd(tally, 1, 5), imageSize(tally));
    results[11] = textureGatherOffsets(LINEAR, vec2(0.5), ivec2[](ivec2(1, 1), ivec2(0, 1), ivec2(1, 0), ivec2(0)));
}
