// Shadow sampling: one texture under a comparison sampler, another under a plain one.
cbuffer Light : register(b0)
{
    float4x4 world_to_light;
    float3 light_direction;
    float depth_bias;
    float3 light_color;
    float ambient;
};

Texture2D albedo : register(t0);
Texture2D<float> shadow_map : register(t1);
SamplerState trilinear : register(s0);
SamplerComparisonState less_equal : register(s1);

float4 main(float4 screen : SV_Position, float3 world : WORLD, float3 normal : NORMAL,
            float2 uv : TEXCOORD) : SV_Target
{
    float4 color = albedo.Sample(trilinear, uv);
    clip(color.a - 0.5);

    float facing = dot(normalize(normal), -light_direction);
    float lit = 0;
    [branch] if (facing > 0)
    {
        float4 light = mul(float4(world, 1), world_to_light);
        float3 at = light.xyz / light.w;
        float depth = at.z - depth_bias;
        lit = shadow_map.SampleCmpLevelZero(less_equal, at.xy, depth, int2(-1, 0))
            + shadow_map.SampleCmpLevelZero(less_equal, at.xy, depth, int2(1, 0));
        lit *= 0.5 * facing;
    }
    return float4(color.rgb * (ambient + lit * light_color), color.a);
}
