// dxc -T ps_6_5

FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map : register(u0);
Texture2D<float4> albedo : register(t0);
SamplerState wrapped : register(s0);

void main(float2 uv : TEXCOORD)
{
    map.WriteSamplerFeedback(albedo, wrapped, uv);
}
