#version 450
// Layouts, and indexes into everything. Compile with glslangValidator -V.
layout(local_size_x = 2, local_size_y = 2, local_size_z = 2) in;
struct Item { uint tag; uvec3 parts; uint list[3]; };
layout(std140, binding = 2) uniform Block { layout(row_major) mat3x2 rows; mat2x3 columns; uvec4 table[2]; Item item; } u;
layout(std430, binding = 0) buffer In { layout(row_major) mat2x3 m; uvec2 pair; Item items[]; };
layout(binding = 1) buffer Out { uint results[]; };
layout(constant_id = 0) const uint HALF = 4u;
const uint ITEMS = HALF > 2u ? HALF * 2u : 1u;
shared Item common_items[ITEMS];
const uvec2 corners[3] = uvec2[](uvec2(1, 2), uvec2(3, 4), uvec2(5, 6));
void main() {
    uint id = gl_LocalInvocationIndex, at = id * 16u;
    Item own = items[id % 2u], local[2] = Item[](own, u.item);
    local[id & 1u].parts[id % 3u] = id;
    local[id >> 2].list[id % 3u] += 100u;
    common_items[id] = local[id & 1u];
    barrier();
    Item next = common_items[(id + 1u) % ITEMS];
    uvec4 v = u.table[id & 1u];
    v[id & 3u] = 42u;
    results[at++] = next.tag + next.parts.x + 2u * next.parts.y + 3u * next.parts.z;
    results[at++] = next.list[0] + 2u * next.list[1] + 3u * next.list[2];
    results[at++] = v.x + 2u * v.y + 3u * v.z + 4u * v.w;
    results[at++] = u.table[id >> 2][id & 3u];
    results[at++] = floatBitsToUint(u.rows[id % 3u][id & 1u]);
    results[at++] = floatBitsToUint(u.columns[id & 1u][id % 3u]);
    results[at++] = floatBitsToUint(m[id & 1u][id % 3u]);
    results[at++] = floatBitsToUint(transpose(u.rows)[1].z) ^ floatBitsToUint(-m[1].y);
    results[at++] = uint(items.length()) + pair[id & 1u];
    results[at++] = corners[id % 3u].y + gl_GlobalInvocationID.z;
    results[at++] = uint(mix(ivec2(1, 2), ivec2(3, 4), bvec2(id < 3u, id > 5u))[id & 1u]);
}
