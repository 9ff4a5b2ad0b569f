// UAVs that are read, written, counted and updated atomically: see what the scan makes of each.
struct Particle
{
    float2 position;
    float2 velocity;
};

cbuffer Frame : register(b0)
{
    float2 gravity;
    float time_step;
    uint particle_count;
};

StructuredBuffer<Particle> particles : register(t0);
AppendStructuredBuffer<Particle> survivors : register(u0);
RWTexture2D<uint> density : register(u1);
RWTexture2D<float4> trails : register(u2);
RWBuffer<float> ages : register(u3);
RWByteAddressBuffer statistics : register(u4);

[numthreads(16, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x >= particle_count)
        return;

    Particle p = particles[id.x];
    p.velocity += gravity * time_step;
    p.position += p.velocity * time_step;
    float age = ages[id.x] + time_step;
    ages[id.x] = age;

    if (p.position.y < 0)
    {
        statistics.InterlockedAdd(0, 1);
        return;
    }
    uint2 cell = uint2(p.position);
    InterlockedAdd(density[cell], 1);
    trails[cell] = float4(p.velocity, age, 1);
    survivors.Append(p);
}
