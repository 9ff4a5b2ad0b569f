// dxc -T cs_6_0

cbuffer Job : register(b0) { uint target; };
Texture2D<float> heights : register(t0);
RWTexture2D<float> images[] : register(u0);

[numthreads(4, 1, 1)]
void main(uint2 id : SV_DispatchThreadID)
{
    images[target][id] = heights[id];
}
