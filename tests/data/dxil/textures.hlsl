// dxc -T cs_6_7
Texture2D<float> picture : register(t0);
SamplerState nearest : register(s0);
RWStructuredBuffer<float> results : register(u0);
FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> wanted : register(u1);

[numthreads(1, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    float2 centre = float2(1.5, 2.5) / 4;
    uint width, height, levels;
    picture.GetDimensions(1, width, height, levels);
    results[0] = width * 100 + height * 10 + levels;
    results[1] = picture.SampleLevel(nearest, centre, 0, int2(1, -2));
    results[2] = picture.Load(int3(1, 0, 1));
    results[3] = picture.Load(int3(1, 1, 0), int2(2, 1));
    results[4] = picture.GatherRed(nearest, float2(0.25, 0.25)).y;
    results[5] = picture.SampleGrad(nearest, centre, float2(0.5, 0), float2(0, 0.5));
    wanted.WriteSamplerFeedbackLevel(picture, nearest, centre, 0.5);
    wanted.WriteSamplerFeedbackGrad(picture, nearest, float2(0.9, 0.1), float2(0.5, 0), float2(0, 0.25));
}
