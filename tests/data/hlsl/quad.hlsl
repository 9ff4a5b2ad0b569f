#include "tint.hlsli"
Texture2D picture : register(t3, space1);
SamplerState linear_clamp : register(s0);

struct Varyings { float4 position : SV_Position; float2 uv : TEXCOORD0; };

Varyings VSMain(uint id : SV_VertexID) {
    Varyings result;
    result.uv = float2(id & 1, id >> 1);
    result.position = float4(result.uv * 2 - 1, 0, 1);
    return result;
}

float4 PSMain(Varyings input) : SV_Target {
    float4 colour = picture.Sample(linear_clamp, input.uv);
    if (colour.a < 0.5)
        discard;
    return tinted(colour);
}
