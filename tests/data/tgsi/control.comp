#version 450
// Calls, early returns and phis that swap. Compile with glslangValidator -V.
layout(local_size_x = 16) in;
layout(binding = 0) buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint results[]; };
uint calls;
uint find(uint key) {
    calls++;
    for (uint i = 0u; i < 4u; i++)
        for (uint j = 0u; j < 4u; j++) {
            switch ((data[i * 4u + j] + key) % 11u) {
            case 0u: return i * 16u + j;
            case 1u: continue;
            case 2u: key++;
            default: key += 3u;
            case 5u: break;
            }
            if (key % 13u == 0u) return 99u;
        }
    return key;
}
void halve(inout uint x, out bool odd) { odd = (x & 1u) != 0u; x >>= 1; }
uint twice(uint x) { return find(x) + find(x + 1u); }
void main() {
    uint id = gl_LocalInvocationIndex, a = data[id], b = id, c = 7u, last = 0u;
    calls = 0u;
    for (uint i = 0u; i < id; i++) { uint t = a; a = b; b = c; c = t; }
    uint n = id;
    do { last = n; n += 5u; if (n % 3u == 0u) continue; c ^= n; } while (n < 20u && twice(n) != 99u);
    bool odd = false;
    uint x = a;
    while (!odd && x != 0u) halve(x, odd);
    results[id * 4u] = a + 3u * b + 9u * c;
    results[id * 4u + 1u] = last * 256u + n;
    results[id * 4u + 2u] = x + twice(b);
    if (id % 5u == 0u) return;
    results[id * 4u + 3u] = calls;
}
