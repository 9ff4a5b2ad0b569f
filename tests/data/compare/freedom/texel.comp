#version 450
// Each value lies about halfway between two that the texel can hold.
layout(local_size_x = 1) in;
layout(binding = 0, rgba8) uniform writeonly image2D picture;

void main() {
    imageStore(picture, ivec2(0), vec4(0.1, 0.3, 0.7, 0.9));
}
