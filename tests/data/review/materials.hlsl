// One of each thing that the descriptor table reports. Compiled with: dxc -T ps_6_0
cbuffer Frame : register(b0) { float4 tint; float3 sun; float exposure; float4 spare; uint material; };
Texture2D<float4> albedo[] : register(t4);
Texture2D<float> shadow : register(t0);
Texture2D<float4> layers[2] : register(t1);
Buffer<uint> forgotten : register(t3, space7);
SamplerState smooth : register(s0);
SamplerComparisonState nearer : register(s2);
RWTexture2D<uint> hits : register(u2, space1);
RWStructuredBuffer<float2> samples : register(u5);

float4 main(float4 position : SV_Position, float4 uv : TEXCOORD0, nointerpolation uint id : ID) : SV_Target {
    InterlockedAdd(hits[uint2(position.xy)], forgotten[0]);
    samples[samples.IncrementCounter()] = uv.xy;
    float4 colour = albedo[NonUniformResourceIndex(id)].Sample(smooth, uv.xy) + layers[material].Sample(smooth, uv.xy);
    return colour * tint.y * exposure * shadow.SampleCmp(nearer, uv.xy, uv.w);
}
