#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { uint results[]; };
layout(binding = 1) uniform Given { uint zero; uint large; bool branches; bool spins; };

void main() {
    uint unwritten, table[2] = uint[](zero, large);
    results[0] = 1u << large;
    results[1] = (large / zero) + 1;
    results[2] = zero == 0 ? 7 : large / zero;
    results[3] = (large / zero) | ~zero;
    results[4] = unwritten;
    results[5] = table[large];
    results[6] = results[0];
    results[7] = results[large];
    if (branches) {
        if (unwritten == 0) results[8] = 1;
    }
    while (spins) results[8]++;
}
