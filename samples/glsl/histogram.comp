// Counts pixels by brightness with shared memory, barriers and image atomics.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) readonly uniform image2D picture;
layout(binding = 1, r32ui) uniform uimage1D totals;
layout(std140, binding = 0) uniform Weights { vec3 luma; };

shared uint bins[16];

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane < 16u)
        bins[lane] = 0u;
    barrier();

    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(picture)))) {
        float brightness = dot(imageLoad(picture, pixel).rgb, luma);
        atomicAdd(bins[clamp(int(brightness * 16.0), 0, 15)], 1u);
    }
    barrier();

    if (lane < 16u)
        imageAtomicAdd(totals, int(lane), bins[lane]);
}
