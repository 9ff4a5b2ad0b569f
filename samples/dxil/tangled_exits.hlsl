// A compute shader whose nested loops are left by break, continue and return, with debug info.
// dxc -T cs_6_0 -Zi -Qembed_debug

cbuffer Search : register(b0) { uint rows; uint columns; uint wanted; };
StructuredBuffer<uint> grid : register(t0);
RWStructuredBuffer<uint> found : register(u0);

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint sum = 0;
    for (uint row = 0; row < min(rows, 8); row++) {
        uint cell = 0;
        for (uint column = 0; column < min(columns, 8); column++) {
            cell = grid[row * 8 + column] ^ id;
            if (cell == wanted) {
                found[id] = row * 8 + column;
                return;
            }
            if (cell % 4 == 0)
                continue;
            if (cell % 7 == 0) {
                // Only the lanes that leave in this iteration meet here.
                sum += WaveActiveCountBits(true);
                break;
            }
            sum += cell;
        }
        if (cell % 5 == 0)
            break;
    }
    found[id] = sum | 0x80000000;
}
