// A pixel shader that takes its textures from the descriptor heap, one material of the wave at a time.
// dxc -T ps_6_6

struct Material { uint albedo; float cutoff; };

StructuredBuffer<Material> materials : register(t0);
SamplerState linearWrap : register(s0);

float4 main(float2 uv : TEXCOORD, nointerpolation uint id : MATERIAL) : SV_Target
{
    float2 dx = ddx(uv), dy = ddy(uv);
    float4 colour;
    for (;;) {
        if (WaveReadLaneFirst(id) == id) {
            Material material = materials[id];
            Texture2D<float4> albedo = ResourceDescriptorHeap[NonUniformResourceIndex(material.albedo)];
            colour = albedo.SampleGrad(linearWrap, uv, dx, dy);
            clip(colour.a - material.cutoff);
            break;
        }
    }
    return colour;
}
