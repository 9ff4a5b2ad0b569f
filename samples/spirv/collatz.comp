// A function with a loop, called for each word of a storage buffer.
#version 450
layout(local_size_x = 8) in;

layout(set = 0, binding = 0) readonly buffer Numbers { uint numbers[]; };
layout(set = 0, binding = 1) writeonly buffer Steps { uint steps[]; };

uint steps_to_one(uint n) {
    uint count = 0u;
    while (n > 1u && count < 200u) {
        n = (n & 1u) == 0u ? n >> 1 : 3u * n + 1u;
        count++;
    }
    return count;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    steps[index] = steps_to_one(numbers[index]);
}
