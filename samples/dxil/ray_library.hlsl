// A ray tracing library with five entry points: spheres with holes, and a sky.
// dxc -T lib_6_3

struct Payload { float3 colour; };
struct Sphere { float3 normal; };

RaytracingAccelerationStructure scene : register(t0);
RWTexture2D<float4> picture : register(u0);
cbuffer Camera : register(b0) { float3 eye; float3 light; };

[shader("raygeneration")]
void Primary()
{
    float2 screen = (DispatchRaysIndex().xy + 0.5) / DispatchRaysDimensions().xy * 2 - 1;
    RayDesc ray = { eye, 0.001, normalize(float3(screen, 1)), 1000 };
    Payload payload = { float3(0, 0, 0) };
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 1, 0, ray, payload);
    picture[DispatchRaysIndex().xy] = float4(payload.colour, 1);
}

[shader("intersection")]
void UnitSphere()
{
    float3 origin = ObjectRayOrigin(), direction = ObjectRayDirection();
    float a = dot(direction, direction), b = dot(origin, direction);
    float discriminant = b * b - a * (dot(origin, origin) - 1);
    if (discriminant >= 0) {
        float t = (-b - sqrt(discriminant)) / a;
        Sphere sphere = { origin + t * direction };
        ReportHit(t, 0, sphere);
    }
}

[shader("anyhit")]
void Holes(inout Payload payload, Sphere sphere)
{
    if (frac(sphere.normal.y * 4) < 0.25)
        IgnoreHit();
}

[shader("closesthit")]
void Shade(inout Payload payload, Sphere sphere)
{
    float3 normal = normalize(mul((float3x3)ObjectToWorld3x4(), sphere.normal));
    payload.colour = saturate(dot(normal, light)) * float3(1, InstanceID() & 1, 0.5);
}

[shader("miss")]
void Sky(inout Payload payload)
{
    payload.colour = lerp(float3(1, 1, 1), float3(0.3, 0.5, 1), saturate(WorldRayDirection().y));
}
