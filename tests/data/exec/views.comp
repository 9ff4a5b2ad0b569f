#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { uint results[]; };
layout(binding = 1) uniform sampler state;
layout(binding = 1) uniform utexture2D picture;
layout(binding = 2, r32ui) uniform uimage2D raw;

uint corner(sampler first, utexture2D second) {
    return textureLod(usampler2D(second, first), vec2(0), 0).r;
}

void main() {
    results[0] = corner(state, picture);
    results[1] = imageLoad(raw, ivec2(0)).r;
}
