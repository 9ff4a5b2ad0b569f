// The source of tally.spvasm. Build with: fxc /T cs_5_0

cbuffer Job : register(b1) { float2 uv; };
Texture2D<float> heights : register(t2);
SamplerState first : register(s0);
SamplerState second : register(s3);
RWStructuredBuffer<float> results : register(u1);

[numthreads(1, 1, 1)]
void main()
{
    results[results.IncrementCounter()] = heights.SampleLevel(first, uv, 0) - heights.SampleLevel(second, uv, 0);
}
