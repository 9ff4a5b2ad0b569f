// A pixel shader with a descriptor of most kinds. Build with: dxc -T ps_6_0, or fxc /T ps_5_0

cbuffer Draw : register(b0) { float4 tint; };
cbuffer Frame : register(b1) { float3 sun; float exposure; float4 fog[4]; };
cbuffer Object : register(b2) { float2 tiling; uint palette_entry; };
Texture2D<float4> albedo : register(t0);
Texture2D<float4> normals : register(t1);
TextureCube<float4> sky : register(t2);
Buffer<float4> palette : register(t3);
SamplerState wrapped : register(s0);
SamplerState clamped : register(s1);

float4 main(float2 uv : TEXCOORD0, float depth : TEXCOORD1, float3 eye : EYE) : SV_Target
{
    float3 normal = normals.Sample(wrapped, uv * tiling).xyz;
    float4 colour = albedo.Sample(wrapped, uv) + albedo.Sample(clamped, uv * 3);
    colour.rgb *= abs(dot(normal, sun)) + sky.Sample(clamped, eye).rgb;
    colour += palette[palette_entry] + fog[palette_entry & 3] * depth;
    return colour * tint * exposure;
}
