// Each entry point NAME has a hazard, and NAME_fine is a near miss. `build` compiles them.

Texture2D image : register(t0);
SamplerState linear_filter : register(s0);
cbuffer Settings : register(b0) {
    float threshold;
    uint count;
    uint choice;
};

float4 derivative(float2 uv : UV) : SV_Target {
    [branch] if (uv.x > threshold) return image.Sample(linear_filter, uv * 2);
    return 0;
}

float4 derivative_fine(float2 uv : UV, nointerpolation float side : SIDE) : SV_Target {
    float4 colour = 0;
    [branch] if (uv.y > threshold) colour = image.SampleLevel(linear_filter, uv, 0);
    if (colour.a < 0.5) discard;
    [branch] if (side > threshold) colour += image.Sample(linear_filter, uv * 2);
    return colour;
}

float4 march(float2 uv : UV) : SV_Target {
    [loop] for (uint i = 0; i < count; i++) {
        uv += image.Sample(linear_filter, uv).xy;
        if (uv.x > 1) break;
    }
    return uv.xyxy;
}

float4 march_fine(float2 uv : UV) : SV_Target {
    [loop] for (uint i = 0; i < count; i++) uv += image.Sample(linear_filter, uv).xy;
    [loop] while (uv.x > 1) uv *= 0.5;
    return image.Sample(linear_filter, uv);
}

#if __SHADER_TARGET_MAJOR >= 6
Texture2D images[] : register(t0, space1);

float4 index(float2 uv : UV, nointerpolation uint material : MATERIAL) : SV_Target {
    return images[material].Sample(linear_filter, uv);
}

float4 index_fine(float2 uv : UV, nointerpolation uint material : MATERIAL) : SV_Target {
    return images[NonUniformResourceIndex(material)].Sample(linear_filter, uv)
        + images[choice].Sample(linear_filter, uv)
        + images[WaveReadLaneFirst(material) + 1].Sample(linear_filter, uv);
}

float4 undef(float2 uv : UV) : SV_Target {
    float sum;
    [loop] for (uint i = 0; i < 8; i++) sum += image.SampleLevel(linear_filter, uv * i, 0).x;
    return sum;
}

float4 undef_fine(float2 uv : UV) : SV_Target {
    float last, chosen;
    [loop] for (uint i = 0; i < 8; i++) last = image.SampleLevel(linear_filter, uv * i, 0).x;
    [branch] if (uv.x > threshold) chosen = image.SampleLevel(linear_filter, uv, 1).x;
    [loop] for (uint j = 0; j < count; j++) last = sqrt(last);
    [branch] if (uv.x > threshold) last = image.SampleLevel(linear_filter, chosen, 2).x;
    return last;
}
#endif

static const float weights[6] = {0.5, 0.25, 0.125, 0.75, 3, 7};

float4 bounds() : SV_Target {
    return weights[choice];
}

float4 bounds_mask() : SV_Target {
    return weights[choice & 7];
}

float4 bounds_fine(nointerpolation uint2 other : OTHER) : SV_Target {
    float sum = weights[choice % 6] + weights[min(other.x, 5)] + weights[(other.y & 3) + 2];
    [branch] if (count < 6) sum += weights[count];
    [loop] for (uint i = 0; i < 6; i++) sum = sum * sum + weights[i];
    return sum;
}
